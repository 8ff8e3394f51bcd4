#pragma once

// A worker's toolchain is text: the identity of its compiler or tools, then a line for each header
// that the compiler has found by itself for a family. Which headers a build reads can depend on its
// macros, so lines are added as a run goes on.

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace ksweep {

/// A file that decides what a build gives, and is not written into the source. See
/// `header_files.hpp` for its name and hash.
struct Header {
  std::string name;
  std::uint64_t hash = 0;

  static auto fields(auto& s) { return std::tie(s.name, s.hash); }
};

/// Further lines of a worker's toolchain. This is a journal entry, which comes before the first
/// record that depends on it.
struct HeadersRead {
  std::string lines;
  std::int64_t run = 0;
  std::int64_t rank = 0;

  static auto fields(auto& s) { return std::tie(s.lines, s.run, s.rank); }
};

/// To be appended to a toolchain.
std::string header_line(std::string_view family, const Header& header);

std::string_view compiler_of(std::string_view toolchain);
std::vector<Header> headers_of(std::string_view family, std::string_view toolchain);

}  // namespace ksweep
