#include "orchestrator/search/bayesian/shared_observations.hpp"

#include <algorithm>

#include "common/protocol/record.hpp"

namespace ksweep::orchestrator::bayesian {
namespace {

/// The Gaussian process takes time cubic in the number of rows.
constexpr std::size_t kMaxRows = 200;
constexpr std::size_t kMaxTransferRows = 120;
constexpr std::size_t kNearProblems = 4;
/// Near problems are looked for only this far up and down the list of problems.
constexpr std::size_t kNeighbourWindow = 1024;
/// A different type or layout counts as much as this many doublings of a size.
constexpr float kCategoryDistance = 4;
/// A prior is as far as this from the same problem on its own device model. On another, it counts
/// as another type.
constexpr float kEarlierRunDistance = 1;

}  // namespace

SharedObservations::SharedObservations(const Space& space)
    : encoder(space), weights(encoder.parameters()), priors_(space.sweep().priors.size()) {
  for (const Prior& prior : space.sweep().priors) {
    const std::size_t index = add_problem(prior.problem.value_or(Point()));
    const bool alike = prior.problem && prior.model == space.device().model();
    histories_[index].remoteness = alike ? kEarlierRunDistance : kCategoryDistance;
    for (const auto& [config, score] : prior.scores) add(index, encoder.intern(config), score, "");
  }
}

std::size_t SharedObservations::add_problem(Point problem) {
  History& history = histories_.emplace_back(History{std::move(problem)});
  for (const Value& value : history.problem) {
    const bool size = value.is_number() && !value.is_bool();
    history.logs.push_back(size ? static_cast<float>(std::log2(1 + std::abs(value.real()))) : NAN);
  }
  return histories_.size() - 1;
}

void SharedObservations::add(std::size_t problem, ConfigId config, double score,
                             const std::string& model, double estimate) {
  History& history = histories_[problem];
  double& best_score = history.best_score.try_emplace(model, NAN).first->second;
  best_score = std::fmin(best_score, score);
  history.results.push_back({config, score, &best_score, estimate});
  note_estimate(problem, estimate);
  if (problem >= priors_ && tried_set_.insert(config).second) tried.push_back(config);
}

void SharedObservations::note_estimate(std::size_t problem, double estimate) {
  double& lowest = histories_[problem].lowest_estimate;
  lowest = std::fmin(lowest, estimate);
}

float SharedObservations::estimated_speed(std::size_t problem, double estimate) const {
  if (!std::isfinite(estimate)) return 0;
  return static_cast<float>(
      std::min(score_ratio(histories_[problem].lowest_estimate, estimate), 1.0));
}

/// The distance is Euclidean, so that dependent sizes such as strides do not each count in full.
float SharedObservations::distance(std::size_t a, std::size_t b) const {
  if (a == b) return 0;
  float sum = 1e-3F;
  for (const std::size_t one : {a, b}) sum += std::pow(histories_[one].remoteness, 2.0F);
  for (std::size_t i = 0; i < std::min(histories_[a].logs.size(), histories_[b].logs.size()); ++i) {
    float step = histories_[a].logs[i] - histories_[b].logs[i];
    if (std::isnan(step))
      step = histories_[a].problem[i] == histories_[b].problem[i] ? 0 : kCategoryDistance;
    sum += step * step;
  }
  return std::sqrt(sum);
}

std::vector<std::size_t> SharedObservations::nearest_problems(std::size_t problem) const {
  std::vector<std::pair<float, std::size_t>> near;
  const std::size_t end = std::min(histories_.size(), problem + kNeighbourWindow);
  const auto consider = [&](std::size_t first, std::size_t last) {
    for (std::size_t other = first; other < last; ++other) {
      if (other != problem && result_count(other) > 1)
        near.emplace_back(distance(problem, other), other);
    }
  };
  consider(0, priors_);
  consider(std::max(priors_, problem - std::min(problem, kNeighbourWindow)), end);
  std::vector<std::size_t> found(std::min(near.size(), kNearProblems));
  std::ranges::partial_sort(near, near.begin() + std::ssize(found));
  for (std::size_t i = 0; i < found.size(); ++i) found[i] = near[i].second;
  return found;
}

/// A trial without a score counts as a little slower than the slowest.
std::vector<std::pair<float, std::size_t>> SharedObservations::ranked(std::size_t problem,
                                                                      std::size_t count) const {
  std::vector<std::pair<float, std::size_t>> speeds;
  float slowest = 1;
  for (const Result& result : histories_[problem].results) {
    speeds.emplace_back(static_cast<float>(score_ratio(*result.best_score, result.score)),
                        speeds.size());
    slowest = std::fmin(slowest, speeds.back().first);
  }
  for (auto& [speed, index] : speeds) {
    if (std::isnan(speed)) speed = 0.9F * slowest;
  }
  std::ranges::partial_sort(
      speeds, speeds.begin() + std::ssize(std::span(speeds).first(std::min(count, speeds.size()))),
      std::greater{});
  return speeds;
}

std::vector<ConfigId> SharedObservations::fastest(std::size_t problem, std::size_t count) const {
  const auto speeds = ranked(problem, count);
  std::vector<ConfigId> configs(std::min(count, speeds.size()));
  for (std::size_t i = 0; i < configs.size(); ++i)
    configs[i] = histories_[problem].results[speeds[i].second].config;
  return configs;
}

/// Adds up to `count` of the problem's results, as those of the training set's problem `as`. Half
/// are its fastest. The others change as results arrive, so that no result is left out for good.
void SharedObservations::add_rows(std::size_t problem, std::size_t count, TrainingSet& training,
                                  std::size_t as,
                                  const std::function<float(ConfigId)>& estimated_for_prior) const {
  auto speeds = ranked(problem, count / 2);
  Random random(speeds.size());
  for (std::size_t i = 0; i < std::min(count, speeds.size()); ++i) {
    if (i >= count / 2) std::swap(speeds[i], speeds[i + random.below(speeds.size() - i)]);
    const Result& result = histories_[problem].results[speeds[i].second];
    training.rows.push_back({encoder.features(result.config), as, speeds[i].first,
                             problem < priors_ ? estimated_for_prior(result.config)
                                               : estimated_speed(problem, result.estimate)});
  }
}

TrainingSet SharedObservations::training_set(std::size_t problem,
                                             const EstimateOf& estimate_of) const {
  const auto estimated = [&](ConfigId id) { return estimated_speed(problem, estimate_of(id)); };
  TrainingSet training;
  add_rows(problem, kMaxRows, training, 0, estimated);
  const std::size_t share =
      std::min(kMaxTransferRows, kMaxRows - training.rows.size()) / kNearProblems;
  std::vector<std::size_t> problems{problem};
  for (const std::size_t other :
       share > 1 ? nearest_problems(problem) : std::vector<std::size_t>()) {
    add_rows(other, share, training, problems.size(), estimated);
    problems.push_back(other);
  }
  for (const std::size_t a : problems) {
    auto& row = training.distances.emplace_back();
    for (const std::size_t b : problems) row.push_back(distance(a, b));
  }
  return training;
}

}  // namespace ksweep::orchestrator::bayesian
