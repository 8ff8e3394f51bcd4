#include "common/support/redactor.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "common/support/regex.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kShortestWithinAWord = 4;
constexpr std::size_t kShortestSecret = 8;
constexpr std::size_t kShortestPlainPart = 16;

bool is_alphanumeric(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

/// Whether a word or number continues at `at`, in this direction. `at` may have wrapped below 0.
bool word_continues(std::string_view text, std::size_t at, std::size_t direction) {
  if (at < text.size() && text[at] == '.') at += direction;
  return at < text.size() && is_alphanumeric(text[at]);
}

bool is_credential(std::string_view name) {
  static const Regex credential("(?i)token|secret|pass|key|credential|auth|cookie");
  return credential.find(name).has_value();
}

/// Paths and plain words are left alone, since messages are full of them.
bool may_be_secret(std::string_view name, std::string_view value) {
  static const Regex harmless(R"(\A(/.*|[A-Za-z]*)\z)");
  if (is_credential(name)) return value.size() >= kShortestWithinAWord;
  return value.size() >= kShortestSecret && !harmless.find(value);
}

/// The value as escaped in JSON, in a shell and in a URL.
std::vector<std::string> escaped_forms(std::string_view value) {
  std::string json;
  std::string shell;
  std::string url;
  for (const char c : value) {
    const bool plain = is_alphanumeric(c) || c == '_' || c == '-' || c == '.';
    if (c == '"' || c == '\\') json += '\\';
    json += c;
    if (!plain && c != '/' && c != ':' && c != '=' && c != '@') shell += '\\';
    shell += c;
    url += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return {json, shell, url};
}

std::vector<std::string_view> passwords_in_urls(std::string_view value) {
  static const Regex password(R"(://(?:[^/:@\s]*:)?([^/@\s]{4,})@)");
  return password.find_all(value);
}

/// The parts of a value that are unlikely to appear in a message by chance.
std::vector<std::string_view> distinctive_parts(std::string_view value, bool credential) {
  static const Regex path(R"((\A|[\s=])(-\w)?\.{0,2}/)");
  static const Regex word("[A-Za-z0-9]{4,}");
  static const Regex ordinary(R"(\A([A-Za-z][a-z]*|\d{0,5})\z)");
  static const Regex unusual("[A-Z0-9]");
  const bool has_paths = path.find(value).has_value();
  std::vector<std::string_view> parts = passwords_in_urls(value);
  for (const std::string_view part : word.find_all(value)) {
    if (!ordinary.find(part) && (!has_paths || part.size() >= kShortestPlainPart))
      parts.push_back(part);
  }
  // A tool may cut a value anywhere.
  for (std::size_t at = 0; !has_paths && at + kShortestSecret <= value.size(); ++at) {
    const std::string_view part = value.substr(at, kShortestSecret);
    if (credential || unusual.find(part)) {
      parts.push_back(part);
    } else if (at + kShortestPlainPart <= value.size()) {
      parts.push_back(value.substr(at, kShortestPlainPart));
    }
  }
  return parts;
}

}  // namespace

void Redactor::add(std::string text, std::string replacement) {
  if (text.empty()) return;
  longest_ = std::max(longest_, text.size());
  rules_.push_back({std::move(text), std::move(replacement)});
}

void Redactor::add_variable(const std::string& name, std::string_view value) {
  add(std::string(trim(value)), "$" + name);
  if (trim(value).find('\n') == std::string_view::npos) return;
  for (const std::string_view line : split(value, '\n')) {
    if (trim(line).size() >= kShortestWithinAWord) add(std::string(trim(line)), "$" + name);
  }
}

void Redactor::add_parts(const std::string& name, std::string_view value) {
  value = trim(value);
  for (std::string& form : escaped_forms(value)) {
    if (form != value) add(std::move(form), "$" + name);
  }
  for (const std::string_view part : distinctive_parts(value, is_credential(name)))
    add(std::string(part), "$" + name);
}

void Redactor::add_environment() {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::string name(variable.substr(0, variable.find('=')));
    if (variable.size() <= name.size() + 1) continue;
    const std::string_view value = variable.substr(name.size() + 1);
    if (may_be_secret(name, value)) add_variable(name, value);
    if (may_be_secret(name, value) && is_credential(name)) add_parts(name, value);
    for (const std::string_view password : passwords_in_urls(value))
      add(std::string(password), "$" + name);
    // As `env` prints it.
    add(std::string(variable), std::string(name).append("=$").append(name));
  }
}

std::string Redactor::redact(std::string_view part, std::string_view whole) const {
  const auto first = static_cast<std::size_t>(part.data() - whole.data());
  const std::size_t end = first + part.size();
  const std::string_view searched = whole.substr(0, end + longest_);
  std::map<std::size_t, const Rule*> found;
  for (const Rule& rule : rules_) {
    const std::size_t size = rule.text.size();
    for (std::size_t at = first - std::min(first, size - 1);
         (at = searched.find(rule.text, at)) < end; ++at) {
      if (size < kShortestWithinAWord &&
          (word_continues(whole, at - 1, SIZE_MAX) || word_continues(whole, at + size, 1)))
        continue;
      const Rule*& best = found[at];
      if (best == nullptr || best->text.size() < size) best = &rule;
    }
  }
  std::string result;
  std::size_t done = first;
  const Rule* last = nullptr;
  for (const auto& [at, rule] : found) {
    if (at + rule->text.size() <= done) continue;
    if (at > done) result += whole.substr(done, at - done);
    // Overlapping parts of one value are replaced by its name only once.
    if (at >= done || last == nullptr || last->replacement != rule->replacement)
      result += rule->replacement;
    last = rule;
    done = at + rule->text.size();
  }
  if (done < end) result += whole.substr(done, end - done);
  return result;
}

}  // namespace ksweep
