#pragma once

#include "common/manifest/headers.hpp"
#include "common/manifest/toml_item.hpp"

namespace ksweep {

/// How a file is read: as a kernel with its headers, as a buffer's bytes, or as plain text.
enum class SourceKind : unsigned char { code, data, text };

/// Adds the files that a manifest names to a family, either from disk or from stored files.
class FamilySources {
 public:
  FamilySources(Family& family, Locate locate) : family_(&family), locate_(std::move(locate)) {}
  FamilySources(Family& family, const FamilyFiles& stored);

  /// Gives the file's index among the family's sources. Errors name the place of `item`.
  std::size_t add(const TomlItem& item, const std::string& name, SourceKind kind);
  std::size_t add(const TomlItem& item, SourceKind kind) { return add(item, item.text(), kind); }
  /// Reads a table with `file` or `given`. The name may have `{expressions}`, and all the files
  /// that fit it are added.
  Template add_data_files(const TomlItem& table);

  [[nodiscard]] bool exists(const std::string& name) const;
  /// Rejects a folder that is not there, unless the files are stored ones.
  void require_folder(const TomlItem& item) const;

 private:
  std::string read_stored(const std::string& name, SourceKind kind);
  [[nodiscard]] std::vector<std::string> names_matching(const std::string& pattern) const;

  Family* family_;
  Locate locate_;
  const FamilyFiles* stored_ = nullptr;
};

}  // namespace ksweep
