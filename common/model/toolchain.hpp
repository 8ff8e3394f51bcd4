#pragma once

// A worker's toolchain is text: the identity of its compiler or tools, then a line for each header
// that a family's sources leave to the compiler, with a hash of all that the header reads.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ksweep {

/// To be appended to a toolchain.
std::string header_line(std::string_view family, std::string_view header, std::uint64_t hash);

/// The toolchain without the headers of other families.
std::string toolchain_for(std::string_view family, std::string_view toolchain);
std::string_view compiler_of(std::string_view toolchain);
std::string_view headers_of(std::string_view toolchain);

/// The name of a header that is new, gone or different. Both toolchains are of one family.
std::optional<std::string> changed_header(std::string_view before, std::string_view now);
/// How two toolchains of one family differ, as a clause.
std::string describe_toolchain_change(std::string_view before, std::string_view now);

}  // namespace ksweep
