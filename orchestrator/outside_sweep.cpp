#include "orchestrator/outside_sweep.hpp"

#include <algorithm>
#include <map>

#include "common/support/text.hpp"
#include "orchestrator/space/default_configs.hpp"

namespace ksweep::orchestrator {
namespace {

/// As `contains`, but 2 is not 2.0, since the two give different macros.
bool has_exactly(const DomainValues& choices, const Value& value) {
  if (choices.is_range()) return value.is_integer() && !value.is_bool() && choices.contains(value);
  for (std::uint64_t i = 0; i < choices.size(); ++i) {
    if (choices.at(i).is_same(value)) return true;
  }
  return false;
}

/// Tells which configs one sweep has for a problem, on one device.
class ConfigFilter {
 public:
  ConfigFilter(const Sweep& sweep, const DeviceFacts& device)
      : sweep_(&sweep),
        space_(sweep, device),
        scope_(space_.scope()),
        defaults_(sweep.family, device),
        unpinned_(sweep.domains.size()) {
    const std::size_t first = sweep.family.problem_size;
    for (const Expression& constraint : sweep.constraints) {
      const auto parameters = sweep.family.parameters_of(constraint);
      if (!parameters.empty() && parameters.back() >= first) constraints_.push_back(&constraint);
    }
    lists_configs_ = std::ranges::any_of(sweep.problems, [&](const PartialPoint& pinned) {
      return std::ranges::any_of(std::span(pinned).subspan(first),
                                 [](const auto& value) { return value.has_value(); });
    });
  }

  bool admits(const Trial& trial) try {
    if (sweep_->baseline) return true;
    // `tune` runs the default config, however the sweep is narrowed.
    if (sweep_->options.tuning && defaults_.default_config(trial.problem) == trial.config)
      return true;
    scope_.set(trial.problem, trial.config);
    const auto has_config = [&](const PartialPoint* pinned) { return has_values(*pinned); };
    const auto holds = [&](const Expression* constraint) { return scope_.holds(*constraint); };
    return std::ranges::any_of(entries_for(trial.problem), has_config) &&
           std::ranges::all_of(constraints_, holds) && !is_retyped(trial.problem);
  } catch (const Error&) {
    return false;  // The sweep's expressions fail for this trial, so the sweep cannot reach it.
  }

 private:
  /// The lines of the sweep's lists that have this problem, if any line gives a config.
  const std::vector<const PartialPoint*>& entries_for(const Point& problem) {
    const auto [known, fresh] = entries_.try_emplace(lists_configs_ ? hash_point(problem) : 0);
    for (std::size_t i = 0; fresh && lists_configs_ && i < sweep_->problems.size(); ++i) {
      const PartialPoint& pinned = sweep_->problems[i];
      const auto fits = [](const Value& value, const auto& pin) { return !pin || *pin == value; };
      if (std::equal(problem.begin(), problem.end(), pinned.begin(), fits))
        known->second.push_back(&pinned);
    }
    if (known->second.empty()) known->second.push_back(&unpinned_);
    return known->second;
  }

  bool has_values(const PartialPoint& pinned) {
    for (std::size_t i = sweep_->family.problem_size; i < space_.size(); ++i) {
      // A tool's listing changes only with the tool, which makes the trials outdated.
      const auto* listed = std::get_if<ListedSpec>(&sweep_->domains[i]);
      if (listed != nullptr && listed->costly && !pinned[i]) continue;
      if (!has_exactly(space_.choices(pinned, i, scope_), scope_.parameter(i))) return false;
    }
    return true;
  }

  /// Whether the sweep has one of the problem's values only with another type, as 2.0 for 2.
  bool is_retyped(const Point& problem) {
    for (std::size_t i = 0; i < problem.size(); ++i) {
      if (sweep_->family.parameters[i].kind != ValueKind::any || sweep_->problems.size() > 1 ||
          sweep_->problems.front()[i])
        continue;
      const DomainValues choices = space_.choices(unpinned_, i, scope_);
      if (choices.contains(problem[i]) && !has_exactly(choices, problem[i])) return true;
    }
    return false;
  }

  const Sweep* sweep_;
  Space space_;
  Scope scope_;
  DefaultConfigs defaults_;
  PartialPoint unpinned_;
  std::vector<const Expression*> constraints_;
  bool lists_configs_ = false;
  std::unordered_map<std::uint64_t, std::vector<const PartialPoint*>> entries_;  ///< By problem.
};

/// Whether every run has had this very sweep, so that a plain resume need not look at each trial.
bool always_same(const Results& results, const Sweep& sweep, const RunInfo& next) {
  const auto same_manifest = [](const FamilyInfo& a, const FamilyInfo& b) {
    return a.files.manifest.text == b.files.manifest.text;
  };
  return !sweep.options.max_flops && std::ranges::all_of(results.runs(), [&](const RunInfo& run) {
    return run.inputs == next.inputs &&
           std::ranges::equal(run.families, next.families, same_manifest);
  });
}

}  // namespace

std::unordered_set<TrialId> outside_sweep(const Results& results, std::span<const Sweep> sweeps,
                                          const RunInfo& next) {
  std::unordered_set<TrialId> outside;
  if (always_same(results, sweeps.front(), next)) return outside;
  std::set<std::string> present;
  for (const WorkerInfo& worker : next.workers) present.insert(worker.device.model());
  std::map<std::pair<const Sweep*, std::string>, ConfigFilter> filters;
  Record record;
  for (std::size_t row = 0; row < results.size(); ++row) {
    if (!is_timed(results.status_at(row))) continue;
    results.read(row, record);
    const auto sweep = std::ranges::find_if(
        sweeps, [&](const Sweep& each) { return each.family.name == record.family; });
    bool inside = !results.is_outside_sweep(record.trial.id);
    if (sweep != sweeps.end()) {
      // A job evaluates its constraints for its first device.
      const DeviceFacts& own = results.worker(record).device;
      const DeviceFacts& device = present.contains(own.model()) ? next.workers.front().device : own;
      inside = filters.try_emplace({&*sweep, device.model()}, *sweep, device)
                   .first->second.admits(record.trial);
    }
    if (!inside) outside.insert(record.trial.id);
  }
  return outside;
}

}  // namespace ksweep::orchestrator
