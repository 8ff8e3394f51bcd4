#pragma once

// How the headers that a compiler found by itself are named, and recognised later.
//
// One in a folder of CPATH or CPLUS_INCLUDE_PATH is named `<path/in/folder.h>`, so that the folder
// may move and the variable's value is not stored. Any other has the path by which it was opened.

#include <optional>
#include <span>

#include "common/device/toolchain.hpp"
#include "common/support/files.hpp"

namespace ksweep {

/// What one build has read.
struct BuildReads {
  std::vector<Path> files;  ///< Without the compiler's temporary ones.
  std::filesystem::file_time_type started;
  bool follows_variables = true;  ///< NVRTC pays no heed to CPATH.
};

/// The files, and the places where a new file would change the build: those that `__has_include`
/// asks about, and the same names in the other folders of the options. A file that was written
/// during the build gets a hash that nothing has.
std::vector<Header> identify_headers(const BuildReads& reads, std::string_view source,
                                     std::span<const std::string> options);

/// Of what the header holds now, and of any other content that the variables' folders have under
/// its name, since that may hide it.
std::uint64_t hash_header(const std::string& name);

/// The name of the first that is now different or gone.
std::optional<std::string> changed_header(std::span<const Header> headers);

}  // namespace ksweep
