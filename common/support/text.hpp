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

struct Assignment {
  std::string_view name, value;
};
/// Splits `NAME=VALUE` at its first `=`, without trimming. Gives nothing if there is none.
std::optional<Assignment> split_assignment(std::string_view text);

/// Quotes the text, if needed, as one word of a POSIX shell command.
std::string shell_quote(std::string_view text);

/// Makes untrusted text safe to print: at most about `limit` bytes, as valid UTF-8, with no control
/// characters other than newlines and tabs.
std::string sanitize_output(std::string_view bytes, std::size_t limit);

/// Adds a line to a message. A summary shows only the first lines, so the hint becomes the second.
void add_hint(std::string& message, const std::string& hint);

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

}  // namespace ksweep
