#include "analysis/baseline.hpp"

#include <algorithm>

#include "blas/algorithm_name.hpp"
#include "blas/library.hpp"
#include "common/device/toolchain.hpp"
#include "common/plan/planner.hpp"
#include "common/support/statistics.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

/// A gain must pass all of these. Times of one trial differ by about this much between runs.
constexpr double kLeastGain = 0.01, kLeastGainUs = 0.3, kStandardErrors = 3;
/// Without a common final, the winner is the luckiest of many, and was timed at another moment.
constexpr double kLeastGainWithoutFinal = 0.1;

/// The trial's part in its last final; null if no final has timed it.
const Retiming::Entry* final_timing(const Results& results, TrialId id) {
  const Retiming::Entry* retimed = results.retimed(id);
  return retimed != nullptr && retimed->time_us > 0 ? retimed : nullptr;
}

struct Timing {
  Timing(const Results& results, const Record& record) {
    const Retiming::Entry* retimed = final_timing(results, record.trial.id);
    in_final = retimed != nullptr;
    const std::vector<float>& samples = in_final ? retimed->samples_us : record.outcome.samples_us;
    const auto [median, spread] = summarise(samples);
    median_us = median;
    // For normal noise, a median's standard error is about the interquartile range over sqrt(n).
    error_us = median * spread / std::sqrt(static_cast<double>(samples.size()));
  }

  bool in_final;
  double median_us, error_us;
};

bool can_replace(const ProblemSummary& summary, const Record& baseline, const Results& results) {
  return summary.time_us > 0 && summary.record.outcome.status == Status::pass &&
         wins_by_more_than_noise(results, summary.record, baseline);
}

/// The host takes microseconds less to launch a kernel than to call a vendor's library, so a
/// built-in kernel wins a tie in time with the library's best algorithm, if it is a single launch.
bool kernel_wins_tie(const TunedProblem& tuned, const Results& results,
                     const std::map<std::string, Family>& families, const DeviceFacts& device) {
  if (!results.runs().back().objective.empty() || !tuned.best || !tuned.summary ||
      !is_baseline(tuned.best->record.family, families) ||
      tuned.summary->record.family != tuned.family->name)
    return false;
  const double best_us = tuned.best->time_us;
  if (!(tuned.summary->time_us - best_us <= std::max(kLeastGain * best_us, kLeastGainUs)))
    return false;
  const auto planned =
      Planner(*tuned.family, device).plan_kernel_alone(tuned.summary->record.trial);
  const auto* plan = std::get_if<Plan>(&planned);
  return plan != nullptr && plan->kernel.launches.size() == 1;
}

std::optional<Replacement> replacement_of(const TunedProblem& tuned, const Record& baseline,
                                          const Results& results,
                                          const std::map<std::string, Family>& families) {
  if (!tuned.best || !can_replace(*tuned.best, baseline, results)) return std::nullopt;
  const Record& winner = tuned.best->record;
  // A file of the first release has no versions, and so serves nothing.
  const auto library = [&](const Record& record) {
    return VendorLibrary{
        library_of(families.at(record.family)),
        library_version_of(record.family, results.worker(record).toolchain).value_or("")};
  };
  Replacement replacement{.operation = tuned.family->operation.name,
                          .problem = {},
                          .called = library(baseline),
                          .time_us = tuned.best->time_us,
                          .baseline_us = tuned.baseline_us};
  for (std::size_t i = 0; i < tuned.problem.size(); ++i)
    replacement.problem.push_back({tuned.family->parameters[i].name, tuned.problem[i]});
  if (is_baseline(winner.family, families)) {
    replacement.by = library(winner);
    replacement.algorithm = winner.trial.config.empty() ? std::string(blas::kFirstChoice)
                                                        : winner.trial.config[0].str();
    // What an earlier recording ran may have less precision than this call asks for.
    if (blas::is_recorded(replacement.algorithm)) return std::nullopt;
  }
  return replacement;
}

}  // namespace

const std::string& library_of(const Family& vendor) {
  return vendor.implementation.launches.front().library;
}

std::optional<std::string> baseline_algorithm(const Family& vendor, std::string_view ran) {
  if (ran.empty()) return std::string(blas::kFirstChoice);
  const std::string prefix = library_of(vendor) + ":";
  if (!ran.starts_with(prefix)) return std::nullopt;
  return std::string(ran.substr(prefix.size()));
}

bool wins_by_more_than_noise(const Results& results, const Record& winner, const Record& baseline) {
  const Timing own(results, winner);
  const Timing theirs(results, baseline);
  const bool side_by_side =
      own.in_final && theirs.in_final &&
      results.common_final({{winner.trial.id, 0}, {baseline.trial.id, 0}}) != nullptr;
  return theirs.median_us - own.median_us >
         std::max({(side_by_side ? kLeastGain : kLeastGainWithoutFinal) * theirs.median_us,
                   kLeastGainUs, kStandardErrors * std::hypot(own.error_us, theirs.error_us)});
}

double time_on(const Results& results, TrialId id, const DeviceFacts& device) {
  if (!is_timed(results.status(id).value_or(Status::invalid))) return NAN;
  const Record record = results.get(id);
  if (results.worker(record).device.model() != device.model()) return NAN;
  const Retiming::Entry* retimed = final_timing(results, id);
  return retimed != nullptr ? retimed->time_us : record.time_us;
}

bool is_baseline(const std::string& name, const std::map<std::string, Family>& families) {
  return std::ranges::any_of(families, [&](const auto& entry) {
    return std::ranges::count(entry.second.operation.baselines, name) > 0;
  });
}

void compare_with_baseline(TunedProblem& tuned, std::string_view ran, const Results& results,
                           const std::map<std::string, Family>& families,
                           const DeviceFacts& device) {
  for (const std::string& name : tuned.family->operation.baselines) {
    if (!families.contains(name)) continue;
    const Family& vendor = families.at(name);
    const std::optional<std::string> algorithm = baseline_algorithm(vendor, ran);
    if (!algorithm) continue;
    // In the first release, a vendor's family had no tuning parameter.
    const Point config(vendor.parameters.size() - vendor.problem_size, Value(*algorithm));
    const TrialId id = make_trial(vendor, tuned.problem, config).id;
    if (!results.status(id)) continue;
    const Record baseline = results.get(id);
    tuned.baseline = library_of(vendor);
    tuned.baseline_trial = id;
    tuned.baseline_us = time_on(results, id, device);
    tuned.baseline_trouble =
        is_timed(baseline.outcome.status) ? "" : split(baseline.outcome.message, '\n').front();
    if (!(tuned.baseline_us > 0)) continue;
    if (kernel_wins_tie(tuned, results, families, device) &&
        can_replace(*tuned.summary, baseline, results))
      tuned.best = tuned.summary;
    tuned.replacement = replacement_of(tuned, baseline, results, families);
    return;
  }
}

}  // namespace ksweep
