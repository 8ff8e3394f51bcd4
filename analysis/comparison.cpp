#include "analysis/comparison.hpp"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <set>

#include "analysis/winners.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kLeastSamples = 3;
/// On each side.
constexpr double kRisk = 0.005;

struct Interval {
  double low = 0, high = INFINITY;
};

/// For the median, from the order of the samples alone. Of a few, it is their whole range.
Interval confidence(const Results& results, const Standing& standing) {
  std::vector<float> samples = standing.retimed
                                   ? results.retimed(standing.record.trial.id)->samples_us
                                   : standing.record.outcome.samples_us;
  if (samples.size() < kLeastSamples) return {};
  std::ranges::sort(samples);
  const boost::math::binomial below(static_cast<double>(samples.size()), 0.5);
  const auto outside = static_cast<std::size_t>(std::max(0.0, quantile(below, kRisk)));
  return {samples[outside], samples[samples.size() - 1 - outside]};
}

bool has_one_model(const Results& results) {
  std::set<std::string> models;
  for (const RunInfo& run : results.runs()) {
    for (const WorkerInfo& worker : run.workers) models.insert(worker.device.model());
  }
  return models.size() == 1;
}

/// A parameter that only one file has is left out, so that a family may grow.
std::map<std::string, Standing> winners_by_key(const Results& results,
                                               const std::map<std::string, Family>& others,
                                               bool by_model) {
  std::map<std::string, Standing> winners;
  for (auto& [key, group] : standings(results)) {
    const auto other = others.find(key.first);
    const FamilyInfo& family = results.family(group.front().record);
    for (Standing& standing : group) {
      std::string text = key.first + "\n" + (by_model ? key.second : "");
      for (std::size_t i = 0; i < family.problem_names.size(); ++i) {
        if (other == others.end() ||
            find_named(other->second.parameters, family.problem_names[i]) != nullptr)
          text += "\n" + standing.record.trial.problem[i].str();
      }
      if (standing.won) winners.emplace(std::move(text), std::move(standing));
    }
  }
  return winners;
}

}  // namespace

std::string_view name_of(Comparison::Verdict verdict) {
  constexpr std::array kNames{"faster", "slower", "undecided"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

Comparison::Comparison(const Results& before, const Results& after, double noise, double threshold)
    : families(families_of(after)) {
  const bool by_model = !has_one_model(before) || !has_one_model(after);
  const auto old_winners = winners_by_key(before, families, by_model);
  const auto new_winners = winners_by_key(after, families_of(before), by_model);
  for (const auto& [key, now] : new_winners) {
    const auto found = old_winners.find(key);
    if (found == old_winners.end()) continue;
    const Standing& then = found->second;
    const Interval was = confidence(before, then);
    const Interval is = confidence(after, now);
    Verdict verdict = Verdict::undecided;
    if (is.low > was.high && now.time_us > then.time_us * (1 + noise)) verdict = Verdict::slower;
    if (is.high < was.low && then.time_us > now.time_us * (1 + noise)) verdict = Verdict::faster;
    pairs.push_back({&families.at(now.record.family), now.record.trial.problem,
                     after.worker(now.record).device.model(), then.time_us, now.time_us, verdict,
                     verdict == Verdict::slower && now.time_us > then.time_us * (1 + threshold),
                     then.record.trial.config == now.record.trial.config});
  }
  std::ranges::stable_sort(pairs, {},
                           [](const Pair& pair) { return pair.before_us / pair.after_us; });
  only_before = old_winners.size() - pairs.size();
  only_after = new_winners.size() - pairs.size();
  for (std::size_t row = 0; row < after.size(); ++row) {
    const Status status = after.status_at(row);
    if (!applied(status) || (!is_failure(status) && before.failures() == 0)) continue;
    Record record = after.at(row);
    const std::optional<Status> earlier = before.status(record.trial.id);
    if (is_failure(status) == (earlier && is_failure(*earlier))) continue;
    if (is_failure(status) && earlier && applied(*earlier)) ++broken;
    (is_failure(status) ? new_failures : fixed_failures).push_back(std::move(record));
  }
}

}  // namespace ksweep
