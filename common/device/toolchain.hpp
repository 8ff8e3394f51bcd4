#pragma once

// A worker's toolchain is described as text: the identity of its compiler or tools, a line for each
// family that calls a vendor's library, and then a line for each header that the compiler found by
// itself for a family. The headers that a build reads can depend on its macros, so lines are added
// during a run.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace ksweep {

/// A header that affects a build, and is not stored with the family's sources. `header_files.hpp`
/// explains its name and hash.
struct Header {
  std::string name;
  std::uint64_t hash = 0;

  static auto fields(auto& s) { return std::tie(s.name, s.hash); }
};

/// A journal entry that adds lines to a worker's toolchain, before any record that needs them.
struct HeadersRead {
  std::string lines;
  std::int64_t run = 0;
  std::int64_t rank = 0;

  static auto fields(auto& s) { return std::tie(s.lines, s.run, s.rank); }
};

/// The toolchain's line for a header.
std::string header_line(std::string_view family, const Header& header);
/// The toolchain's line for the version of the vendor's library that a family calls.
std::string library_line(std::string_view family, std::string_view version);

std::string_view compiler_of(std::string_view toolchain);
std::vector<Header> headers_of(std::string_view family, std::string_view toolchain);
std::optional<std::string> library_version_of(std::string_view family, std::string_view toolchain);

}  // namespace ksweep
