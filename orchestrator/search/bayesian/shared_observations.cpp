#include "orchestrator/search/bayesian/shared_observations.hpp"

#include <algorithm>
#include <cmath>

namespace ksweep::orchestrator::bayesian {
namespace {

/// The process takes the cube of this in time.
constexpr std::size_t kMostRows = 200;
constexpr std::size_t kMostBorrowed = 120;
constexpr std::size_t kRelatives = 4;
/// Relatives are looked for this far up and down the list of problems.
constexpr std::size_t kReach = 1024;
/// Another type or layout counts as much as this many doublings of a size.
constexpr float kOtherKind = 4;

}  // namespace

std::size_t SharedObservations::add_problem(Point problem) {
  History& history = histories_.emplace_back(History{std::move(problem)});
  for (const Value& value : history.problem) {
    const bool size = value.is_number() && !value.is_bool();
    history.logs.push_back(size ? static_cast<float>(std::log2(1 + std::abs(value.real()))) : NAN);
  }
  return histories_.size() - 1;
}

void SharedObservations::add(std::size_t problem, ConfigId config, double time_us,
                             const std::string& model) {
  History& history = histories_[problem];
  double& best_us = history.best_us.try_emplace(model, NAN).first->second;
  best_us = std::fmin(best_us, time_us);
  history.results.push_back({config, time_us, &best_us});
  if (tried_once_.insert(config).second) tried.push_back(config);
}

/// The root keeps sizes that follow from one another, such as strides, from counting many times.
float SharedObservations::distance(std::size_t a, std::size_t b) const {
  float sum = a == b ? 0 : 1e-3F;
  for (std::size_t i = 0; i < histories_[a].logs.size(); ++i) {
    float step = histories_[a].logs[i] - histories_[b].logs[i];
    if (std::isnan(step))
      step = histories_[a].problem[i] == histories_[b].problem[i] ? 0 : kOtherKind;
    sum += step * step;
  }
  return std::sqrt(sum);
}

std::vector<std::size_t> SharedObservations::relatives(std::size_t problem) const {
  std::vector<std::pair<float, std::size_t>> near;
  const std::size_t end = std::min(histories_.size(), problem + kReach);
  for (std::size_t other = problem - std::min(problem, kReach); other < end; ++other) {
    if (other != problem && results(other) > 1) near.emplace_back(distance(problem, other), other);
  }
  std::vector<std::size_t> found(std::min(near.size(), kRelatives));
  std::ranges::partial_sort(near, near.begin() + std::ssize(found));
  for (std::size_t i = 0; i < found.size(); ++i) found[i] = near[i].second;
  return found;
}

/// A trial without a time counts as the slowest.
std::vector<std::pair<float, std::size_t>> SharedObservations::ranked(std::size_t problem,
                                                                      std::size_t count) const {
  std::vector<std::pair<float, std::size_t>> speeds;
  float slowest = 1;
  for (const Result& result : histories_[problem].results) {
    speeds.emplace_back(static_cast<float>(*result.best_us / result.time_us), speeds.size());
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

/// Half are the fastest. The others change from call to call, so that no result is lost for good.
void SharedObservations::lend(std::size_t problem, std::size_t count, TrainingSet& evidence,
                              std::size_t as) const {
  auto speeds = ranked(problem, count / 2);
  Random random(speeds.size());
  for (std::size_t i = 0; i < std::min(count, speeds.size()); ++i) {
    if (i >= count / 2) std::swap(speeds[i], speeds[i + random.below(speeds.size() - i)]);
    const ConfigId config = histories_[problem].results[speeds[i].second].config;
    evidence.rows.push_back({catalogue.features(config), as, speeds[i].first});
  }
}

TrainingSet SharedObservations::evidence(std::size_t problem) const {
  TrainingSet evidence;
  lend(problem, kMostRows, evidence, 0);
  const std::size_t share = std::min(kMostBorrowed, kMostRows - evidence.rows.size()) / kRelatives;
  std::vector<std::size_t> problems{problem};
  for (const std::size_t other : share > 1 ? relatives(problem) : std::vector<std::size_t>()) {
    lend(other, share, evidence, problems.size());
    problems.push_back(other);
  }
  for (const std::size_t a : problems) {
    auto& row = evidence.distances.emplace_back();
    for (const std::size_t b : problems) row.push_back(distance(a, b));
  }
  return evidence;
}

}  // namespace ksweep::orchestrator::bayesian
