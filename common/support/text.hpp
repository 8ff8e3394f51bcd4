#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ksweep {

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::vector<std::string_view> words(std::string_view text);
std::string join(std::span<const std::string> parts, std::string_view separator);
bool is_identifier(std::string_view text);
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<double> parse_real(std::string_view text);
/// `true`, `false`, `1` or `0`, in any letter case.
std::optional<bool> parse_boolean(std::string_view text);

/// `90`, `250ms`, `10s`, `1.5h`, `1h30m`, `2d` or `HH:MM:SS`, in seconds.
double parse_duration_s(std::string_view text);
/// `1024`, `500M` or `4GiB`; the units are powers of 1024.
std::uint64_t parse_bytes(std::string_view text);

std::string format_duration(double seconds);
std::string format_bytes(double bytes);
/// `1 trial`, `2 trials`.
std::string pluralize(std::uint64_t count, std::string_view noun);

/// One word of a POSIX shell command.
std::string shell_quote(std::string_view text);

/// At most about `limit` bytes of a child's output, as valid UTF-8 with no control characters
/// other than line ends and tabs.
std::string sanitize_output(std::string_view bytes, std::size_t limit);

/// The names of a table's rows, for messages: `a, b, c`.
template <class Rows>
std::string names_of(const Rows& rows) {
  std::vector<std::string> names;
  names.reserve(std::size(rows));
  for (const auto& row : rows) names.emplace_back(row.name);
  return join(names, ", ");
}

/// The row of that name, or null.
template <class Rows>
auto find_named(const Rows& rows, std::string_view name) -> decltype(&*std::begin(rows)) {
  for (const auto& row : rows) {
    if (row.name == name) return &row;
  }
  return nullptr;
}

/// Rows as lines with aligned columns. Columns of numbers are aligned to the right.
std::string format_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace ksweep
