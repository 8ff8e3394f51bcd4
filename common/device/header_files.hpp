#pragma once

// Names and hashes the headers that a compiler found by itself, so that a change can be detected.
//
// A header under CPATH or CPLUS_INCLUDE_PATH is named `<path/in/folder.h>`, so that the folder may
// move and the variable's value is not stored. Any other is named by the path that opened it.

#include <optional>
#include <span>

#include "common/device/toolchain.hpp"
#include "common/support/files.hpp"

namespace ksweep {

/// The files that one build has read.
struct BuildReads {
  std::vector<Path> files;  ///< Without the compiler's temporary ones.
  std::filesystem::file_time_type started;
  bool follows_variables = true;  ///< Whether the compiler searches CPATH. NVRTC does not.
};

/// The headers that were read, and the paths at which a new file would change the build: those that
/// `__has_include` tests, and the same names in the options' other folders. A file that was written
/// during the build gets a hash that matches nothing.
std::vector<Header> identify_headers(const BuildReads& reads, std::string_view source,
                                     std::span<const std::string> options);

/// The folders that CPATH, CPLUS_INCLUDE_PATH and these options add to a compiler's search.
std::vector<Path> added_folders(std::span<const std::string> options);

/// Hashes the header's current content, together with any file of its name in the variables'
/// folders, since such a file may shadow it.
std::uint64_t hash_header(const std::string& name);

/// The name of the first header that has changed or is gone, if any.
std::optional<std::string> changed_header(std::span<const Header> headers);

}  // namespace ksweep
