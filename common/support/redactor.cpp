#include "common/support/redactor.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "common/support/pattern.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kShortestWithinAWord = 4;
constexpr std::size_t kShortestSecret = 8;

bool is_alphanumeric(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

/// Whether a word or a number goes on from `at` in this direction. Before the start, `at` wraps.
bool goes_on(std::string_view text, std::size_t at, std::size_t direction) {
  if (at < text.size() && text[at] == '.') at += direction;
  return at < text.size() && is_alphanumeric(text[at]);
}

/// Paths and plain words are left alone, since messages are full of them.
bool may_be_secret(std::string_view name, std::string_view value) {
  static const Pattern credential("(?i)token|secret|pass|key|credential|auth|cookie");
  static const Pattern harmless(R"(\A(/.*|[A-Za-z]*)\z)");
  if (credential.find(name)) return value.size() >= kShortestWithinAWord;
  return value.size() >= kShortestSecret && !harmless.find(value);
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

void Redactor::add_environment() {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::string name(variable.substr(0, variable.find('=')));
    if (variable.size() <= name.size() + 1) continue;
    const std::string_view value = variable.substr(name.size() + 1);
    if (may_be_secret(name, value)) add_variable(name, value);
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
          (goes_on(whole, at - 1, SIZE_MAX) || goes_on(whole, at + size, 1)))
        continue;
      const Rule*& best = found[at];
      if (best == nullptr || best->text.size() < size) best = &rule;
    }
  }
  std::string result;
  std::size_t done = first;
  for (const auto& [at, rule] : found) {
    if (at + rule->text.size() <= done) continue;
    if (at > done) result += whole.substr(done, at - done);
    result += rule->replacement;
    done = at + rule->text.size();
  }
  if (done < end) result += whole.substr(done, end - done);
  return result;
}

}  // namespace ksweep
