#pragma once

// Parses numbers, durations and sizes as people type them.

#include <cstdint>
#include <optional>
#include <string_view>

namespace ksweep {

std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<double> parse_real(std::string_view text);
/// `true`, `false`, `1` or `0`, in any letter case.
std::optional<bool> parse_boolean(std::string_view text);

/// `90`, `250ms`, `10s`, `1.5h`, `1h30m`, `2d` or `HH:MM:SS`, in seconds.
double parse_duration_s(std::string_view text);
/// `1024`, `500M` or `4GiB`; the units are powers of 1024.
std::uint64_t parse_bytes(std::string_view text);

}  // namespace ksweep
