#pragma once

// Finds the headers of a kernel's source, so that they can be stored with the family.
//
// A stored header is named by its path from the manifest's folder, from `kOperationFolder` or from
// `kBuiltinFolder`. The names are therefore the same wherever the family lies.

#include <functional>
#include <optional>
#include <span>

#include "common/family/family.hpp"
#include "common/support/files.hpp"

namespace ksweep {

inline constexpr std::string_view kBuiltinFolder = "<ksweep>/";

/// Gives the path on disk for the name of a file or a folder.
using Locate = std::function<Path(const std::string& name)>;

/// Adds every header that the source may include to `files.headers`. A header that is not on disk
/// keeps its stored text. If the user's headers are too large, or a macro names one, only their
/// folders are recorded.
void store_headers(FamilyFiles& files, const NamedText& source,
                   std::span<const std::string> include_dirs, const Locate& locate);

/// What a build of one source needs beside the source.
struct SourceHeaders {
  std::vector<NamedText> stored;
  std::vector<std::string> search_path;  ///< The names of the stored headers' folders, in order.
  /// Real folders, which the compiler searches before `kOperationFolder` and `kBuiltinFolder`.
  std::vector<std::string> real_folders;

  /// Whether `#include` with this operand, such as `<tile.h>`, in that file finds one of these.
  [[nodiscard]] bool has(std::string_view operand, const std::string& includer) const;
};

SourceHeaders headers_of_source(const FamilyFiles& files, const NamedText& source,
                                std::span<const std::string> include_dirs);

/// The source and its headers as one text; nothing if some headers are not stored.
std::optional<std::string> all_code(const FamilyFiles& files, const NamedText& source,
                                    std::span<const std::string> include_dirs);

/// Whether an item of `FamilyFiles::headers` is a file, and not a record of real folders.
bool is_header_file(const NamedText& item);

/// Splits a name into `kOperationFolder`, `kBuiltinFolder` or nothing, and the path from there.
std::pair<std::string_view, Path> split_name(std::string_view name);

}  // namespace ksweep
