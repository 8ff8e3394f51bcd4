#include "interop/rocmlir/problem_line.hpp"

#include <algorithm>

#include "common/support/parse.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {

RocmlirFlags::RocmlirFlags(std::string_view line, const Grammar& grammar)
    : operation_(grammar.operation), needs_(grammar.needs) {
  const auto parts = words(line);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const auto attached = split_assignment(parts[i]);
    const std::string_view flag = flag_of(parts[i]);
    if (!flag.starts_with('-')) fail("expected a flag such as -g, not '{}'", excerpt(flag));
    std::string name(flag.substr(flag.starts_with("--") ? 2 : 1));
    if (std::ranges::count(grammar.flags, name) == 0) name = lower(name);
    const bool value_follows = !attached && i + 1 < parts.size() &&
                               (parts[i + 1][0] != '-' || parse_real(parts[i + 1]).has_value());
    if (std::ranges::count(grammar.flags, name) == 0) {
      if (unknown_.empty()) unknown_ = excerpt(flag);
      if (value_follows) ++i;
      continue;
    }
    // The one flag that takes no value.
    if (name == "scaledgemm" && !attached && !value_follows) {
      values_[name] = "true";
      continue;
    }
    if (!attached && ++i == parts.size()) fail("{} has no value", flag);
    const std::string value = lower(attached ? attached->value : parts[i]);
    if (values_.try_emplace(name, value).first->second != value) fail("{} is given twice", flag);
  }
}

std::vector<std::string> RocmlirFlags::texts(const std::string& name,
                                             std::vector<std::string> otherwise) const {
  const auto found = values_.find(name);
  if (found == values_.end()) return otherwise;
  return {found->second};
}

std::vector<bool> RocmlirFlags::booleans(const std::string& name) const {
  if (!values_.contains(lower(name))) return {false, true};
  return {is_set(name)};
}

bool RocmlirFlags::is_set(const std::string& name) const {
  const std::string text = texts(lower(name), {"false"}).front();
  const auto value = parse_boolean(text);
  if (!value) fail("-{} takes true or false, not '{}'", name, text);
  return *value;
}

std::int64_t RocmlirFlags::size(const std::string& name, std::int64_t least) const {
  // The unknown flag may be a misspelling of the missing one.
  if (!values_.contains(name) && !unknown_.empty())
    fail("unknown {} flag '{}'", operation_, unknown_);
  if (!values_.contains(name)) fail("-{} is missing; {}", name, needs_);
  const auto value = parse_integer(values_.at(name));
  if (!value || *value < least)
    fail("-{} takes a whole number from {} up, not '{}'", name, least, values_.at(name));
  return *value;
}

std::int64_t RocmlirFlags::size_or_one(const std::string& name) const {
  return values_.contains(name) ? size(name) : 1;
}

void RocmlirFlags::skip_if_unknown(LineContent& content) const {
  if (!unknown_.empty()) content.skip_problems(fmt::format("the unknown flag '{}'", unknown_));
}

}  // namespace ksweep::interop
