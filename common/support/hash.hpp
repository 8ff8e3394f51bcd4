#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ksweep {

/// The XXH3 hash. Trial ids and journal checksums are stored, so this function must never change.
std::uint64_t hash_bytes(std::string_view bytes);

/// Sixteen hexadecimal digits.
std::string to_hex(std::uint64_t value);
std::optional<std::uint64_t> from_hex(std::string_view text);

}  // namespace ksweep
