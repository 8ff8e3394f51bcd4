#include "engine/kernel_signatures.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "common/manifest/source_text.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"

namespace ksweep::engine {
namespace {

using Tokens = std::span<const std::string_view>;

/// Words, literals and single signs, without the preprocessor's lines.
std::vector<std::string_view> tokens_of(std::string_view code) {
  static const Regex token(R"(^\s*#.*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)'|::|[\w.]+|\S)");
  std::vector<std::string_view> tokens;
  for (std::size_t from = 0; const auto found = token.find(code, from);) {
    from = static_cast<std::size_t>(found->whole.data() - code.data()) + found->whole.size();
    if (!trim(found->whole).starts_with('#')) {
      tokens.push_back(found->whole);
      continue;
    }
    while (from < code.size() && code[from - 1] == '\\')
      from = std::min(code.find('\n', from + 1), code.size());
  }
  return tokens;
}

/// The index of the bracket that closes the one at `at`.
std::size_t partner_of(Tokens tokens, std::size_t at) {
  const std::string_view open = tokens[at];
  const std::string_view close = open == "(" ? ")" : open == "<" ? ">" : "}";
  for (int depth = 0; at < tokens.size(); ++at) {
    depth += tokens[at] == open ? 1 : tokens[at] == close ? -1 : 0;
    if (depth == 0) break;
  }
  return std::min(at, tokens.size() - 1);
}

Declared declared_by(Tokens tokens, std::size_t position) {
  static const std::set<std::string_view> ignored{
      "volatile", "struct", "__restrict__", "__restrict", "__grid_constant__", "std", "::", "&"};
  static const std::set<std::string_view> keywords{"int",   "long",   "short",   "char",
                                                   "float", "double", "typename"};
  Declared result;
  const auto equals = std::ranges::find(tokens, "=");
  for (auto rest = equals; rest != tokens.end() && ++rest != tokens.end();)
    result.default_value += *rest;
  std::vector<std::string> words;
  for (const std::string_view token : Tokens(tokens.begin(), equals)) {
    result.constant = result.constant || (token == "const" && !result.pointer);
    result.pointer = result.pointer || token == "*" || token == "[";
    if (token == "[") break;
    if (token != "const" && token != "*" && !ignored.contains(token))
      words.emplace_back(token == "class" ? "typename" : token);
  }
  const bool named =
      words.size() > 1 && is_identifier(words.back()) && !keywords.contains(words.back());
  result.name = named ? words.back() : "argument" + std::to_string(position + 1);
  if (named) words.pop_back();
  result.type = join(words, " ");
  return result;
}

/// The declarations between the bracket at `at` and its partner.
std::vector<Declared> list_at(Tokens tokens, std::size_t at) {
  const std::size_t end = partner_of(tokens, at);
  std::vector<Declared> list;
  for (std::size_t first = ++at; at <= end; ++at) {
    if (at < end && (tokens[at] == "(" || tokens[at] == "<"))
      at = std::min(partner_of(tokens, at), end - 1);
    if (tokens[at] != "," && at < end) continue;
    if (at > first + 1 || (at > first && tokens[first] != "void"))
      list.push_back(declared_by(tokens.subspan(first, at - first), list.size()));
    first = at + 1;
  }
  return list;
}

}  // namespace

std::vector<KernelSignature> kernel_signatures(std::string_view source) {
  const std::string code = without_comments(source);
  const std::vector<std::string_view> tokens = tokens_of(code);
  std::vector<KernelSignature> found;
  std::vector<std::string> scopes{""};  // For each open brace, the names of its namespaces.
  std::vector<Declared> template_parameters;
  std::string opening;
  bool is_kernel = false;
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    const std::string_view token = tokens[at];
    if (token == "namespace") {
      for (; at + 1 < tokens.size() && tokens[at + 1] != "{" && tokens[at + 1] != ";"; ++at)
        opening += tokens[at + 1];
      if (!opening.empty()) opening += "::";
    } else if (token == "template" && tokens[at + 1] == "<") {
      template_parameters = list_at(tokens, ++at);
      at = partner_of(tokens, at);
    } else if (token == "{" || token == "}" || token == ";") {
      if (token == "{") scopes.push_back(scopes.back() + opening);
      if (token == "}" && scopes.size() > 1) scopes.pop_back();
      opening.clear();
      template_parameters.clear();
      is_kernel = false;
    } else if (is_kernel && tokens[at + 1] == "(") {
      // An attribute such as `__launch_bounds__(...)` is not followed by a body.
      const std::size_t open = at + 1;
      at = partner_of(tokens, open);
      const std::size_t brace =
          at + (at + 2 < tokens.size() && tokens[at + 1] == "noexcept" ? 2 : 1);
      if (brace >= tokens.size() || tokens[brace] != "{" || !is_identifier(token)) continue;
      found.push_back(
          {scopes.back() + std::string(token), template_parameters, list_at(tokens, open),
           std::string(&tokens[brace].front(), &tokens[partner_of(tokens, brace)].front())});
    }
    is_kernel = is_kernel || token == "__global__";
  }
  return found;
}

}  // namespace ksweep::engine
