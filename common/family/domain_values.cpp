#include "common/family/domain_values.hpp"

#include <algorithm>
#include <unordered_set>

namespace ksweep {

DomainValues::DomainValues(const Parameter& parameter, const Domain& domain, Scope& scope) {
  if (const auto* range = std::get_if<RangeSpec>(&domain)) {
    const auto bounded = [](const Value& value) {
      if (std::abs(value.real()) >= 0x1p62) fail("a range must lie between -2^62 and 2^62");
      return value.integer();
    };
    first_ = scope.evaluate(range->min, bounded);
    step_ = scope.evaluate(range->step, [](const Value& value) {
      if (value.integer() < 1) fail("a step must be 1 or more");
      return value.integer();
    });
    const std::int64_t width = scope.evaluate(range->max, bounded) - first_.integer();
    size_ = width < 0 ? 0 : static_cast<std::uint64_t>((width / step_) + 1);
    return;
  }
  if (const auto* listed = std::get_if<ListedSpec>(&domain)) {
    first_ = listed->values ? listed->values(scope) : Value::list({});
    size_ = first_.items().size();
    return;
  }
  first_ = scope.evaluate(std::get<Expression>(domain), [&](const Value& values) {
    if (!values.is_list()) return parameter.coerce(values);
    Value::List distinct;
    std::unordered_set<std::string> seen;
    for (const Value& item : values.items()) {
      Value value = parameter.coerce(item);
      if (seen.insert(value.repr()).second) distinct.push_back(std::move(value));
    }
    return Value::list(std::move(distinct));
  });
  size_ = first_.is_list() ? first_.items().size() : 1;
}

Value DomainValues::at(std::uint64_t index) const {
  if (step_ != 0) return first_.integer() + (static_cast<std::int64_t>(index) * step_);
  return first_.is_list() ? first_.items()[index] : first_;
}

std::optional<std::int64_t> DomainValues::at_least(std::int64_t bound) const {
  if (size_ == 0 || bound > at(size_ - 1).integer()) return std::nullopt;
  const std::int64_t first = first_.integer();
  return bound <= first ? first : first + ((((bound - first - 1) / step_) + 1) * step_);
}

bool DomainValues::contains(const Value& value) const {
  if (first_.is_list()) return std::ranges::count(first_.items(), value) != 0;
  if (step_ == 0) return size_ != 0 && first_ == value;
  if (size_ == 0 || !value.is_whole()) return false;
  const std::int64_t wanted = value.integer();
  return wanted >= first_.integer() && wanted <= at(size_ - 1).integer() &&
         (wanted - first_.integer()) % step_ == 0;
}

}  // namespace ksweep
