#include "common/manifest/source_text.hpp"

#include <fmt/format.h>

#include "common/support/regex.hpp"
#include "common/support/text.hpp"

namespace ksweep {

std::string without_comments(std::string_view source) {
  std::string code(source);
  for (std::size_t i = 0; i < source.size();) {
    const std::string_view rest = source.substr(i);
    std::size_t length = 1;
    if (rest.starts_with("//") || rest.starts_with("/*")) {
      const std::size_t end = rest[1] == '/' ? rest.find('\n') : rest.find("*/", 2);
      length = end == std::string_view::npos ? rest.size() : end + (rest[1] == '/' ? 0 : 2);
      for (std::size_t j = i; j < i + length; ++j) code[j] = source[j] == '\n' ? '\n' : ' ';
    } else if (rest.starts_with('"')) {
      while (length < rest.size() && rest[length] != '"' && rest[length] != '\n') {
        length += rest[length] == '\\' ? 2U : 1U;
      }
      ++length;
    }
    i += length;
  }
  return code;
}

bool has_word(std::string_view text, std::string_view word) {
  const auto continues_name = [&](std::size_t at) {
    return at < text.size() && is_identifier(std::string{'_', text[at]});
  };
  for (std::size_t at = 0; (at = text.find(word, at)) != std::string::npos; ++at) {
    if (!continues_name(at - 1) && !continues_name(at + word.size())) return true;
  }
  return false;
}

bool may_define(std::string_view source, std::string_view entry) {
  const std::string code = without_comments(source);
  // Macros may paste the name together.
  return code.find("##") != std::string::npos || has_word(code, entry);
}

bool may_define_constant(std::string_view source, std::string_view variable) {
  static const Regex in_a_macro(R"(^\s*#\s*define\b.*\b__constant__\b)");
  const std::string code = without_comments(source);
  if (in_a_macro.find(code)) return may_define(source, variable);
  for (std::size_t at = 0; (at = code.find("__constant__", at)) != std::string::npos; ++at) {
    const std::size_t begin = code.find_last_of(";{}\n", at) + 1;
    const std::string declaration = code.substr(begin, code.find(';', at) - begin);
    if (has_word(declaration, variable) && !has_word(declaration, "static")) return true;
  }
  return false;
}

std::string no_such_constant(std::string_view source_name, std::string_view variable) {
  return fmt::format("{} has no __constant__ variable '{}' that is not static", source_name,
                     variable);
}

std::string line_directive(std::size_t line, std::string name) {
  std::erase_if(name, [](char c) { return c == '"' || c == '\\' || c == '\n'; });
  return fmt::format("#line {} \"{}\"\n", line, name);
}

}  // namespace ksweep
