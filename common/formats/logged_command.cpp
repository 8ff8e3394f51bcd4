#include "common/formats/logged_command.hpp"

#include "common/support/text.hpp"

namespace ksweep {
namespace {

std::string unquoted(std::string_view word) {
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
  for (const std::string_view word : words(own)) arguments.push_back(unquoted(word));
  return arguments;
}

}  // namespace

std::optional<LoggedCommand> find_command(std::string_view line, std::string_view program) {
  const std::string wanted = lower(program);
  if (lower(line).find(wanted) == std::string::npos) return std::nullopt;
  for (const std::string_view word : words(line)) {
    // With no separator, npos + 1 is the word's start.
    const std::string name = lower(unquoted(word.substr(word.find_last_of("/\\:") + 1)));
    if (name != wanted && name != wanted + ".exe") continue;
    const auto start = static_cast<std::size_t>(word.data() - line.data());
    return LoggedCommand{trim(line.substr(0, start)),
                         arguments_of(line.substr(start + word.size()))};
  }
  return std::nullopt;
}

LoggedCommand read_command(std::string_view line, std::string_view program) {
  if (auto command = find_command(line, program)) return std::move(*command);
  return {{}, arguments_of(line)};
}

}  // namespace ksweep
