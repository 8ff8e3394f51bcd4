#pragma once

// Formats amounts and tables for people to read.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ksweep {

std::string format_duration(double seconds);
std::string format_bytes(double bytes);
/// `1 trial`, `2 trials`.
std::string pluralize(std::uint64_t count, std::string_view noun);

/// Rows as lines with aligned columns. Columns of numbers are aligned to the right.
std::string format_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace ksweep
