#include "common/support/text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cctype>

namespace ksweep {
namespace {

constexpr std::string_view kSpace = " \t\r\n\f\v";

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

}  // namespace

void add_hint(std::string& message, const std::string& hint) {
  message.insert(std::min(message.find('\n'), message.size()), "\nhint: " + hint);
}

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> parts;
  while (!(text = trim(text)).empty()) {
    parts.push_back(text.substr(0, text.find_first_of(kSpace)));
    text.remove_prefix(parts.back().size());
  }
  return parts;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::optional<Assignment> split_assignment(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) return std::nullopt;
  return Assignment{text.substr(0, equals), text.substr(equals + 1)};
}

bool is_identifier(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text.front())) == 0 &&
         std::ranges::all_of(text, is_word_character);
}

std::string shell_quote(std::string_view text) {
  const auto plain = [](char c) {
    return is_word_character(c) || std::string_view("-+=/.,:@").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::string sanitize_output(std::string_view bytes, std::size_t limit) {
  std::string text(trim(bytes).substr(0, limit));
  std::erase_if(text,
                [](unsigned char c) { return std::iscntrl(c) != 0 && c != '\n' && c != '\t'; });
  return boost::locale::conv::utf_to_utf<char>(text) + (trim(bytes).size() > limit ? " [cut]" : "");
}

}  // namespace ksweep
