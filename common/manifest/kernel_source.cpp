#include "common/manifest/kernel_source.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "common/support/error.hpp"
#include "common/support/hash.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::string_view kMacrosBegin =
    "// ksweep: the trial's macros; --source ignores changes to them\n";
constexpr std::string_view kMacrosEnd = "// ksweep: end of the macros\n";

constexpr std::size_t kMaxSourceBytes = std::size_t{64} << 20U;

struct Directive {
  std::string_view word;
  std::string_view rest;
  bool conditional = false;  ///< It stands inside an `#if`.

  [[nodiscard]] bool includes(char bracket) const {
    return word == "include" && rest.starts_with(bracket);
  }
  [[nodiscard]] std::string header() const {
    return std::string(rest.substr(1, rest.find_first_of("\">", 1) - 1));
  }
};

/// One for each line of `code`; the word is empty where the line is no directive.
std::vector<Directive> directives(std::string_view code) {
  std::vector<Directive> result;
  int depth = 0;
  for (std::string_view line : split(code, '\n')) {
    Directive& directive = result.emplace_back();
    line = trim(line);
    if (!line.starts_with('#')) continue;
    line = trim(line.substr(1));
    directive.word = line.substr(0, line.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
    directive.rest = trim(line.substr(directive.word.size()));
    directive.conditional = depth > 0;
    if (directive.word.starts_with("if")) ++depth;
    if (directive.word == "endif") --depth;
  }
  return result;
}

std::string line_directive(std::size_t line, std::string name) {
  std::erase_if(name, [](char c) { return c == '"' || c == '\\' || c == '\n'; });
  return fmt::format("#line {} \"{}\"\n", line, name);
}

/// Outside the file names of `#line`.
bool has_word(std::string_view code, std::string_view word) {
  const auto continues_name = [&](std::size_t at) {
    return at < code.size() && is_identifier(std::string{'_', code[at]});
  };
  for (std::size_t at = 0; (at = code.find(word, at)) != std::string::npos; ++at) {
    if (code.substr(code.rfind('\n', at) + 1).starts_with("#line")) continue;
    if (!continues_name(at - 1) && !continues_name(at + word.size())) return true;
  }
  return false;
}

class Expander {
 public:
  explicit Expander(const std::vector<Path>& include_dirs) : include_dirs_(&include_dirs) {}

  void expand(const Path& file, const std::string& name, bool conditional) {
    const std::string text = read_text(file);
    if (settled_.contains(std::filesystem::canonical(file))) return;
    const std::string code = without_comments(text);
    const auto lines = split(text, '\n');
    const auto code_lines = split(code, '\n');
    const auto found = directives(code);
    const auto is_once = [](const Directive& d) { return d.word == "pragma" && d.rest == "once"; };
    const bool once = std::ranges::any_of(found, is_once);
    if (once)
      out_ += fmt::format("#ifndef KSWEEP_ONCE_{0}\n#define KSWEEP_ONCE_{0}\n",
                          to_hex(hash_bytes(text)));
    out_ += line_directive(1, name);
    open_.push_back(std::filesystem::canonical(file));
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const Directive& directive = found[i];
      const bool maybe_unused = conditional || directive.conditional;
      if (const auto header = locate(directive, file)) {
        // A header that includes itself has a guard, which would leave nothing the second time.
        if (std::ranges::count(open_, *header) == 0)
          expand(*header, directive.header(), maybe_unused);
        // A comment may start on this line and end on a later one.
        const std::string_view tail = lines[i].substr(code_lines[i].find_last_not_of(' ') + 1);
        out_ += line_directive(i + 1, name) + std::string(tail);
      } else if (directive.includes('"') && !maybe_unused && !is_provided(directive.header())) {
        fail("{}:{}: cannot find the header \"{}\"", file.string(), i + 1, directive.header());
      } else if (!is_once(directive)) {
        out_ += lines[i];
      }
      out_ += '\n';
      // The compiler skips the `#line` after a header that was written out in a false branch.
      if (directive.word == "endif" || directive.word.starts_with("el")) {
        if (trim(lines[i]) == trim(code_lines[i]) && !lines[i].ends_with('\\'))
          out_ += line_directive(i + 2, name);
      }
    }
    open_.pop_back();
    if (once) out_ += "#endif\n";
    if (once && !conditional) settled_.insert(std::filesystem::canonical(file));
    if (out_.size() > kMaxSourceBytes) fail("{}: over 64 MiB with its headers", file.string());
  }

  std::string take() { return std::move(out_); }

 private:
  static bool is_provided(std::string_view header) {
    return header.starts_with("hip/") || header.starts_with("cuda");
  }

  [[nodiscard]] std::optional<Path> locate(const Directive& directive, const Path& from) const {
    if (!directive.includes('"') && !directive.includes('<')) return std::nullopt;
    std::vector<Path> folders = *include_dirs_;
    if (directive.includes('"')) folders.insert(folders.begin(), from.parent_path());
    for (const Path& folder : folders) {
      const Path candidate = folder / directive.header();
      if (std::filesystem::is_regular_file(candidate)) return std::filesystem::canonical(candidate);
    }
    return std::nullopt;
  }

  const std::vector<Path>* include_dirs_;
  std::set<Path> settled_;  ///< With `#pragma once`, and written out where no `#if` can hide them.
  std::vector<Path> open_;
  std::string out_;
};

}  // namespace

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

std::string read_kernel_source(const Path& file, const std::string& name,
                               const std::vector<Path>& include_dirs) {
  Expander expander(include_dirs);
  expander.expand(file, name, false);
  return expander.take();
}

std::string system_includes(std::string_view source) {
  std::string text;
  const std::string code = without_comments(source);
  for (const Directive& directive : directives(code)) {
    if (directive.includes('<') && !directive.conditional) {
      text += fmt::format("#include <{}>\n", directive.header());
    }
  }
  return text;
}

std::string with_preamble(std::string_view source, std::string_view preamble) {
  return system_includes(source).append(preamble).append(source);
}

std::string with_marked_preamble(std::string_view source, std::string_view preamble) {
  return with_preamble(source, fmt::format("{}{}{}", kMacrosBegin, preamble, kMacrosEnd));
}

std::string without_preamble(std::string text) {
  const std::size_t begin = text.find(kMacrosBegin);
  const std::size_t end = text.find(kMacrosEnd, begin);
  return end == std::string::npos ? text : text.erase(begin, end + kMacrosEnd.size() - begin);
}

bool may_define(std::string_view source, std::string_view entry) {
  const std::string code = without_comments(source);
  // Macros may paste the name together.
  return code.find("##") != std::string::npos || has_word(code, entry);
}

bool may_define_constant(std::string_view source, std::string_view variable) {
  const std::string code = without_comments(source);
  for (const Directive& directive : directives(code)) {
    if (directive.word == "define" && has_word(directive.rest, "__constant__"))
      return may_define(source, variable);
  }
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

}  // namespace ksweep
