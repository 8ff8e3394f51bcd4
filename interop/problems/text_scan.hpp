#pragma once

// Text functions for the readers. They run on every line, so none but `excerpt` allocates.

#include <algorithm>

#include "common/support/text.hpp"

namespace ksweep::interop {

inline constexpr std::size_t kNotFound = std::string_view::npos;

inline bool is_space(char c) { return c == ' ' || c == '\t'; }

template <class Part>
bool contains(std::string_view text, const Part& part) {
  return text.find(part) != kNotFound;
}

/// The text from its first character that is not one of `letters`.
inline std::string_view skip_any(std::string_view text, std::string_view letters) {
  return text.substr(std::min(text.find_first_not_of(letters), text.size()));
}

/// Removes the prefix, and returns whether it was there.
inline bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Removes and returns the text up to the next separator, and drops the separator.
inline std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view part = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(part.size() + 1, rest.size()));
  return part;
}

/// The text without the spaces and quotes around it.
inline std::string_view unquoted(std::string_view text) {
  const auto wraps = [](char c) { return is_space(c) || c == '"' || c == '\''; };
  while (!text.empty() && wraps(text.front())) text.remove_prefix(1);
  while (!text.empty() && wraps(text.back())) text.remove_suffix(1);
  return text;
}

/// The flag of `--flag` or `--flag=value`, with its dashes.
inline std::string_view flag_of(std::string_view word) { return take_until(word, '='); }

/// The start of a file's text, made safe to quote in a message.
inline std::string excerpt(std::string_view text) { return sanitize_output(text, 40); }

}  // namespace ksweep::interop
