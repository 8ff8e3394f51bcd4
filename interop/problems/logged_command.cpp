#include "interop/problems/logged_command.hpp"

#include "common/support/text.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {
namespace {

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
