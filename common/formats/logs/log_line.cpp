#include "common/formats/logs/log_line.hpp"

#include <algorithm>

#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kUniqWidth = 7;
constexpr std::size_t kNowhere = std::string_view::npos;

/// Where the line's first number ends, after any spaces; 0 if it starts with none.
std::size_t end_of_number(std::string_view text) {
  std::size_t end = 0;
  while (end < text.size() && text[end] == ' ') ++end;
  const std::size_t start = end;
  while (end < text.size() && text[end] >= '0' && text[end] <= '9') ++end;
  return end == start ? 0 : end;
}

}  // namespace

std::string_view without_control_codes(std::string_view line, std::string& buffer) {
  if (line.find('\x1b') == kNowhere && line.find('\0') == kNowhere && line.find('\xc2') == kNowhere)
    return line;
  buffer.clear();
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line.substr(i).starts_with("\x1b[")) {
      i = std::min(line.find_first_not_of("0123456789;?", i + 2), line.size());
    } else if (line.substr(i).starts_with("\xc2\xa0")) {
      buffer += ' ';
      ++i;
    } else if (line[i] != '\0') {
      buffer += line[i];
    }
  }
  return buffer;
}

LogLine without_label(LogLine line) {
  const std::string_view text = line.lowered;
  std::size_t colon = end_of_number(text);
  if (text.starts_with("[rank") || text.starts_with("[default")) colon = text.find(']') + 1;
  if (text.starts_with('[') && colon == 0) {
    const std::size_t tag = text.find(']') + 1;
    if (text.substr(tag).starts_with("<std")) colon = text.find('>', tag) + 1;
  }
  if (colon == 0 || !text.substr(colon).starts_with(':')) return line;
  return line.from(colon + (text.substr(colon).starts_with(": ") ? 2 : 1));
}

LogLine without_prefix(LogLine line) {
  line = without_label(line);
  const std::size_t end = end_of_number(line.text);
  const bool number =
      end > 0 && end < line.text.size() && (line.text[end] == ' ' || line.text[end] == '\t');
  const std::int64_t count = number ? parse_integer(trim(line.text.substr(0, end))).value_or(1) : 1;
  const bool padded = number && end == kUniqWidth && line.text.starts_with(' ');
  if (number) line = without_label(line.from(end + 1));
  const std::string_view text = trim(line.text);
  return {
      text,
      line.lowered.substr(static_cast<std::size_t>(text.data() - line.text.data()), text.size()),
      static_cast<std::uint64_t>(std::max<std::int64_t>(count, 1)), padded};
}

bool could_follow_count(std::string_view lowered) {
  if (lowered.empty() || lowered == "- " || lowered.find(' ') == kNowhere) return true;
  return lowered.starts_with("miopenconvolution") || lowered.starts_with('[');
}

}  // namespace ksweep
