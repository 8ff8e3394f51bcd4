#include "interop/problems/log_line.hpp"

#include <algorithm>
#include <array>

#include "common/support/parse.hpp"
#include "common/support/text.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {
namespace {

/// The end of the number that the line starts with, after any spaces; 0 if there is none.
std::size_t end_of_number(std::string_view text) {
  std::size_t end = 0;
  while (end < text.size() && text[end] == ' ') ++end;
  const std::size_t start = end;
  while (end < text.size() && is_digit(text[end])) ++end;
  return end == start ? 0 : end;
}

/// The length of the ECMA-48 escape sequence that the text starts with.
std::size_t escape_length(std::string_view text) {
  const char last_inner = text.starts_with("\x1b[") ? '?' : '/';
  std::size_t end = last_inner == '?' ? 2 : 1;
  while (end < text.size() && text[end] >= ' ' && text[end] <= last_inner) ++end;
  return std::min(end + 1, text.size());
}

/// A spreadsheet's error value, such as `#N/A`, does not start a comment.
bool is_spreadsheet_error(std::string_view text) {
  constexpr auto kErrors = std::to_array<std::string_view>(
      {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"});
  const std::string cell = lower(text.substr(0, text.find_first_of(",;|\t ")));
  return std::ranges::count(kErrors, cell) > 0;
}

std::string without_quoting(std::string_view word) {
  std::string text(word);
  std::erase_if(text, [](char c) { return c == '\'' || c == '"' || c == '\\'; });
  return text;
}

std::vector<std::string> arguments_of(std::string_view text) {
  const std::size_t end = text.find_first_of("|&;<>");
  std::string_view own = text.substr(0, end);
  // The number in `2>&1` belongs to the redirection.
  if (end != std::string_view::npos && text[end] == '>' &&
      (own.ends_with(" 1") || own.ends_with(" 2"))) {
    own.remove_suffix(1);
  }
  std::vector<std::string> arguments;
  for (const std::string_view word : words(own)) arguments.push_back(without_quoting(word));
  return arguments;
}

}  // namespace

std::string_view without_control_codes(std::string_view line, std::string& buffer) {
  const auto has = [&](char c) { return contains(line, c); };
  if (!has('\x1b') && !has('\0') && !has('\xc2') && !has('\xef')) return line;
  buffer.clear();
  while (true) {
    const auto* const special = std::ranges::find_if(
        line, [](char c) { return c == '\x1b' || c == '\0' || c == '\xc2' || c == '\xef'; });
    buffer.append(line.begin(), special);
    line = {special, line.end()};
    if (line.empty()) return buffer;
    std::size_t length = 1;
    if (line.starts_with('\x1b')) {
      length = escape_length(line);
    } else if (line.starts_with("\xef\xbb\xbf")) {
      length = 3;
    } else if (line.starts_with("\xc2\xa0")) {
      buffer += ' ';
      length = 2;
    } else if (line[0] != '\0') {
      buffer += line[0];
    }
    line.remove_prefix(length);
  }
}

LogLine without_label(LogLine line) {
  const std::string_view text = line.lowered;
  if (!text.starts_with('[')) {
    const std::size_t end = end_of_number(text);
    return end > 0 && text.substr(end).starts_with(": ") ? line.part(end + 2) : line;
  }
  // `[0] `, `[1,0]<stderr>:`, `[rank0]: ` or `[default0]:`
  const std::size_t name = text.starts_with("[rank") ? 5 : text.starts_with("[default") ? 8 : 1;
  std::size_t end = text.find_first_not_of("0123456789,", name);
  if (end == kNotFound || end == name || text[end++] != ']') return line;
  for (const std::string_view part : {"<stdout>", "<stderr>", ":", " "}) {
    if (text.substr(end).starts_with(part)) end += part.size();
  }
  return line.part(end);
}

LogLine without_prefix(LogLine line) {
  line = without_label(line);
  const std::size_t end = end_of_number(line.text);
  if (end > 0 && end < line.text.size() && is_space(line.text[end])) {
    const std::int64_t count = parse_integer(trim(line.text.substr(0, end))).value_or(1);
    line.count = static_cast<std::uint64_t>(std::max<std::int64_t>(count, 1));
    line.padded = line.text.starts_with(' ') && (end == 7 || end == 4);  // GNU's and BSD's widths.
    line = without_label(line.part(end + 1));
  }
  std::size_t first = 0;
  std::size_t last = line.text.size();
  while (first < last && is_space(line.text[first])) ++first;
  while (first < last && is_space(line.text[last - 1])) --last;
  return line.part(first, last - first);
}

bool could_follow_count(std::string_view lowered) {
  if (lowered == "- " || !contains(lowered, ' ')) return true;
  return lowered.starts_with("miopenconvolution") || lowered.starts_with('[');
}

std::size_t find_comment(std::string_view line) {
  for (std::size_t at = 0; (at = line.find('#', at)) != kNotFound; ++at) {
    const bool numbers = at + 1 < line.size() && is_digit(line[at + 1]);
    const bool starts_word = at == 0 || (is_space(line[at - 1]) && !numbers);
    if (starts_word && !is_spreadsheet_error(line.substr(at))) return at;
  }
  return kNotFound;
}

std::size_t find_comment_after(std::string_view line, std::size_t start) {
  for (std::size_t at = start; (at = line.find('#', at)) != kNotFound; ++at) {
    const std::string_view before = line.substr(0, at);
    const bool flag = before.ends_with('-') || before.ends_with("-\\");
    if (!flag && !is_spreadsheet_error(line.substr(at))) return at;
  }
  return kNotFound;
}

std::optional<LoggedCommand> find_command(std::string_view line, std::string_view program) {
  const std::string lowered = lower(line);
  const std::string wanted = lower(program);
  for (std::size_t at = 0; (at = lowered.find(wanted, at)) != std::string::npos; ++at) {
    std::size_t end = at + wanted.size();
    if (lowered.compare(end, 4, ".exe") == 0) end += 4;
    end = std::min(line.find_first_not_of("\"'}", end), line.size());
    if (end == line.size() || line[end] == ' ' || line[end] == '\t')
      return LoggedCommand{line.substr(0, at), arguments_of(line.substr(end))};
  }
  return std::nullopt;
}

LoggedCommand read_command(std::string_view line, std::string_view program) {
  if (auto command = find_command(line, program)) return std::move(*command);
  return {{}, arguments_of(line)};
}

std::size_t find_program(KeywordMatch match) {
  const std::string_view rest = match.after.substr(match.after.starts_with(".exe") ? 4 : 0);
  const std::string_view gap = skip_any(rest, "\"'}");
  return gap.starts_with(' ') || gap.starts_with('\t') ? match.before.size()
                                                       : std::string_view::npos;
}

}  // namespace ksweep::interop
