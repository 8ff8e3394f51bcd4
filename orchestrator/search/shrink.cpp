#include "orchestrator/search/shrink.hpp"

#include <algorithm>
#include <unordered_set>

#include "common/family/domain_values.hpp"
#include "common/support/clock.hpp"

namespace ksweep::orchestrator {
namespace {

/// Failures often depend on a size's remainders, so the last pass tries this many values in a row.
constexpr std::int64_t kThoroughValues = 1024;
constexpr std::int64_t kQuickValues = 4;
/// Trials run in batches so that they build in parallel. Those after a failing one are wasted.
constexpr std::size_t kMaxBatch = 16;

bool is_less(const Value& a, const Value& b) {
  return std::pair(std::abs(a.real()), a.real() < 0) < std::pair(std::abs(b.real()), b.real() < 0);
}

/// The places in a range at which to look for a failing value below `now`.
std::vector<std::int64_t> probe_values(const DomainValues& range, std::int64_t now, bool thorough) {
  std::vector<std::int64_t> bounds;
  std::optional<std::int64_t> next = range.at_least(0);
  for (std::int64_t i = 0; next && i < (thorough ? kThoroughValues : kQuickValues); ++i) {
    bounds.push_back(*next);
    next = range.at_least(*next + 1);
  }
  for (std::int64_t power = 1; power <= std::abs(now) / 2; power *= 2) {
    const std::int64_t step = now < 0 ? -power : power;
    bounds.insert(bounds.end(), {(2 * step) - 1, 2 * step, (2 * step) + 1, now % (2 * step),
                                 now / (2 * power), now - step});
  }
  return bounds;
}

class Shrinker {
 public:
  Shrinker(const Sweep& sweep, const DeviceFacts& device, const Trial& failing,
           const FirstFailing& first_failing, double limit_s)
      : sweep_(&sweep),
        scope_(sweep.family, device),
        first_failing_(&first_failing),
        deadline_s_(now_s() + limit_s),
        result_{failing} {}

  ShrinkResult run() {
    for (bool thorough = false; !out_of_time();) {
      bool lowered = false;
      for (std::size_t i = 0; i < sweep_->domains.size(); ++i) {
        while (lower(i, thorough)) lowered = true;
      }
      result_.smallest = thorough && !lowered && !out_of_time();
      if (result_.smallest) break;
      thorough = !lowered;
    }
    return result_;
  }

 private:
  [[nodiscard]] bool out_of_time() const { return now_s() > deadline_s_; }
  void restore_current() { scope_.set(result_.trial.problem, result_.trial.config); }

  std::vector<DomainValues> domains(std::size_t index) {
    const Parameter& parameter = sweep_->family.parameters[index];
    std::vector<DomainValues> all{{parameter, sweep_->domains[index], scope_},
                                  {parameter, parameter.domain, scope_}};
    if (parameter.shrink_domain) all.emplace_back(parameter, *parameter.shrink_domain, scope_);
    return all;
  }

  bool in_domain(std::size_t index) {
    return std::ranges::any_of(
        domains(index), [&](const DomainValues& c) { return c.contains(scope_.parameter(index)); });
  }

  /// The values of the parameter's domains, lowest first. A range gives only some of its values.
  std::vector<Value> values(std::size_t index, bool thorough) {
    const Value now = scope_.parameter(index);
    std::vector<Value> found;
    for (const DomainValues& choices : domains(index)) {
      for (std::uint64_t i = 0; !choices.is_range() && i < choices.size(); ++i)
        found.push_back(choices.at(i));
      if (!choices.is_range() || !now.is_whole()) continue;
      for (const std::int64_t bound : probe_values(choices, now.integer(), thorough)) {
        if (const auto value = choices.at_least(bound)) found.emplace_back(*value);
      }
    }
    std::erase_if(found, [&](const Value& value) { return value.is_text() != now.is_text(); });
    if (!now.is_text()) std::ranges::sort(found, is_less);
    return found;
  }

  std::vector<Value> lower_values(std::size_t index, bool thorough) {
    const Value now = scope_.parameter(index);
    std::vector<Value> found = values(index, thorough);
    found.erase(std::ranges::find_if(found,
                                     [&](const Value& value) {
                                       return now.is_text() ? value == now : !is_less(value, now);
                                     }),
                found.end());
    return found;
  }

  /// The current trial with one value changed, if that is valid. A later parameter that the change
  /// has put outside its domains moves back into them.
  std::optional<Trial> with_value(std::size_t index, const Value& value,
                                  const std::vector<bool>& was_inside) {
    restore_current();
    scope_.set(index, value);
    try {
      for (std::size_t later = index + 1; later < was_inside.size(); ++later) {
        if (!was_inside[later] || in_domain(later)) continue;
        const std::vector<Value> lower = lower_values(later, false);
        scope_.set(later, lower.empty() ? values(later, false).at(0) : lower.back());
      }
      const auto holds = [&](const Expression& constraint) { return scope_.holds(constraint); };
      if (std::ranges::all_of(sweep_->constraints, holds)) return scope_.trial();
    } catch (const std::exception&) {
      // A domain is empty or an expression breaks, so this is no point of the space.
      return std::nullopt;
    }
    return std::nullopt;
  }

  bool lower(std::size_t index, bool thorough) {
    restore_current();
    std::vector<bool> inside(sweep_->domains.size());
    for (std::size_t i = 0; i < inside.size(); ++i) inside[i] = in_domain(i);
    const std::vector<Value> candidates = lower_values(index, thorough);
    auto next = candidates.begin();
    for (std::size_t most = 2; next != candidates.end() && !out_of_time();
         most = std::min(2 * most, kMaxBatch)) {
      std::vector<Trial> trials;
      for (; next != candidates.end() && trials.size() < most; ++next) {
        std::optional<Trial> trial = with_value(index, *next, inside);
        if (trial && tried_.insert(trial->id).second) trials.push_back(std::move(*trial));
      }
      result_.tries += trials.size();
      const auto failing = trials.empty() ? std::nullopt : (*first_failing_)(trials);
      if (!failing) continue;
      result_.trial = trials.at(*failing);
      return true;
    }
    return false;
  }

  const Sweep* sweep_;
  Scope scope_;
  const FirstFailing* first_failing_;
  double deadline_s_;
  ShrinkResult result_;
  std::unordered_set<TrialId> tried_;
};

}  // namespace

ShrinkResult shrink(const Sweep& sweep, const DeviceFacts& device, const Trial& failing,
                    const FirstFailing& first_failing, double limit_s) {
  return Shrinker(sweep, device, failing, first_failing, limit_s).run();
}

}  // namespace ksweep::orchestrator
