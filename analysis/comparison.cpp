#include "analysis/comparison.hpp"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>

#include "analysis/known_failures.hpp"
#include "analysis/summary.hpp"
#include "analysis/winners.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kMinSamples = 3;
/// The chance that the true median lies beyond one end of its confidence interval.
constexpr double kTailProbability = 0.005;
/// How far a time may be off if it has too few samples to tell.
constexpr double kMarginWithoutSamples = 1.05;

struct Interval {
  double low, high;
};

/// A distribution-free confidence interval for the median time, as shares of it. For a few samples
/// it is their range.
Interval median_interval(const Results& results, const ProblemSummary& summary) {
  std::vector<float> samples = summary.retimed
                                   ? results.retimed(summary.record.trial.id)->samples_us
                                   : summary.record.outcome.samples_us;
  if (samples.size() < kMinSamples) return {1 / kMarginWithoutSamples, kMarginWithoutSamples};
  std::ranges::sort(samples);
  const boost::math::binomial below(static_cast<double>(samples.size()), 0.5);
  const auto outside = static_cast<std::size_t>(std::max(0.0, quantile(below, kTailProbability)));
  return {samples[outside] / summary.time_us,
          samples[samples.size() - 1 - outside] / summary.time_us};
}

bool has_one_model(const Results& results) {
  std::set<std::string> models;
  for (const RunInfo& run : results.runs()) {
    for (const WorkerInfo& worker : run.workers) models.insert(worker.device.model());
  }
  return models.size() == 1;
}

using Problems = std::multimap<std::string, ProblemSummary>;

/// Kernels of one operation compete for a problem, so they are compared under its name.
const std::string& compared_name(const Family& family) {
  const auto& launches = family.implementation.launches;
  return !launches.empty() && launches.front().library.empty() ? family.operation.name
                                                               : family.name;
}

/// The best implementation's summary of each problem, by compared name and device model.
auto best_summaries(const Results& results) {
  const std::map<std::string, Family> families = families_of(results);
  std::map<std::pair<std::string, std::string>, std::vector<ProblemSummary>> best;
  std::map<std::tuple<std::string, std::string, std::uint64_t>, std::size_t> positions;
  for (auto& [key, group] : problem_summaries(results)) {
    const std::string& name = compared_name(families.at(key.first));
    std::vector<ProblemSummary>& kept = best[{name, key.second}];
    for (ProblemSummary& summary : group) {
      const auto [known, fresh] = positions.try_emplace(
          {name, key.second, hash_point(summary.record.trial.problem)}, kept.size());
      if (fresh) kept.push_back(summary);
      if (summary.beats(kept[known->second])) kept[known->second] = std::move(summary);
    }
  }
  return best;
}

/// A parameter that only one file has is left out of the key, so that a family may grow.
Problems problems_of(const Results& results, const std::map<std::string, Family>& others,
                     bool by_model) {
  Problems problems;
  for (auto& [key, group] : best_summaries(results)) {
    const auto other = std::ranges::find(
        others, key.first, [](const auto& entry) { return compared_name(entry.second); });
    const FamilyInfo& family = results.family(group.front().record);
    std::map<std::string, std::size_t> shared;
    for (std::size_t i = 0; i < family.problem_names.size(); ++i) {
      if (other == others.end() ||
          find_named(other->second.parameters, family.problem_names[i]) != nullptr)
        shared[family.problem_names[i]] = i;
    }
    for (ProblemSummary& summary : group) {
      Point values;
      for (const auto& [name, i] : shared) values.push_back(summary.record.trial.problem[i]);
      problems.emplace(
          fmt::format("{} {} {}", key.first, hash_point(values), by_model ? key.second : ""),
          std::move(summary));
    }
  }
  return problems;
}

std::size_t count_winners(const Problems& problems) {
  return static_cast<std::size_t>(
      std::ranges::count_if(problems, [](const auto& each) { return each.second.won; }));
}

Comparison::Verdict verdict_of(Interval before, Interval after, double slowdown, double noise) {
  if (slowdown * after.low > before.high && slowdown > 1 + noise)
    return Comparison::Verdict::slower;
  if (slowdown * after.high < before.low && 1 / slowdown > 1 + noise)
    return Comparison::Verdict::faster;
  return Comparison::Verdict::undecided;
}

}  // namespace

std::string_view name_of(Comparison::Verdict verdict) {
  constexpr std::array kNames{"faster", "slower", "undecided"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

Comparison::Comparison(const Results& before, const Results& after, double noise, double threshold)
    : families(families_of(after)) {
  const bool by_model = !has_one_model(before) || !has_one_model(after);
  const Problems old_problems = problems_of(before, families, by_model);
  const Problems new_problems = problems_of(after, families_of(before), by_model);
  const bool by_chance =
      (is_hunt(before) || is_hunt(after)) && before.runs().back().seed != after.runs().back().seed;
  KnownFailures known(after);
  for (const auto& [key, now] : new_problems) {
    // Problems that differ only in a left-out parameter cannot be paired.
    if (old_problems.count(key) != 1 || new_problems.count(key) != 1) continue;
    const ProblemSummary& then = old_problems.find(key)->second;
    if (!then.won) continue;
    if (!now.won) {
      if (now.record.outcome.status != Status::built && !by_chance &&
          known.accepting(now.record) == nullptr)
        lost.push_back(now.record);
      continue;
    }
    const bool same_config = then.record.trial.config == now.record.trial.config;
    if (by_chance && !same_config) continue;
    const double slowdown = score_ratio(now.score, then.score);
    const Verdict verdict = by_chance ? Verdict::undecided
                                      : verdict_of(median_interval(before, then),
                                                   median_interval(after, now), slowdown, noise);
    pairs.push_back({&families.at(now.record.family), now.record.trial.problem,
                     after.worker(now.record).device.model(), then.time_us, now.time_us, verdict,
                     verdict == Verdict::slower && slowdown > 1 + threshold, same_config,
                     then.score, now.score});
  }
  std::ranges::stable_sort(pairs, {}, &Pair::gain);
  only_before = count_winners(old_problems) - pairs.size() - lost.size();
  only_after = count_winners(new_problems) - pairs.size();
  compare_trials(before, after);
}

std::map<std::string, double> Comparison::geometric_means() const {
  std::map<std::string, std::pair<double, double>> sums;
  for (const Pair& pair : pairs) {
    for (const std::string& key :
         {std::string("all"),
          std::string(trim(pair.family->name + " " + type_of(*pair.family, pair.problem)))}) {
      sums[key].first += std::log(pair.gain());
      ++sums[key].second;
    }
  }
  std::map<std::string, double> means;
  for (const auto& [key, sum] : sums) means[key] = std::exp(sum.first / sum.second);
  return means;
}

void Comparison::compare_trials(const Results& before, const Results& after) {
  KnownFailures known(after);
  Record record;
  for (std::size_t row = 0; row < after.size(); ++row) {
    const Status status = after.status_at(row);
    if (!counts_as_trial(status)) continue;
    after.read(row, record);
    const std::optional<Status> earlier = before.status(record.trial.id);
    if (!earlier) continue;
    ++common_trials;
    if (!counts_as_trial(*earlier) || is_failure(status) == is_failure(*earlier)) continue;
    if (known.accepting(record) == nullptr) (is_failure(status) ? broken : fixed).push_back(record);
  }
}

}  // namespace ksweep
