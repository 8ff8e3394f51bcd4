#include "orchestrator/schedule/retiming.hpp"

#include <algorithm>

#include "common/protocol/rank_messages.hpp"

namespace ksweep::orchestrator {
namespace {

/// An implementation that is this far behind another cannot win, and would take most of the time.
constexpr double kHopelessRatio = 2;

}  // namespace

RetimingSchedule::RetimingSchedule(const Results& results, std::vector<std::string> models,
                                   Operations operations, Baselines baselines)
    : results_(&results),
      interrupted_(results),
      models_(std::move(models)),
      operations_(std::move(operations)),
      baselines_(std::move(baselines)),
      held_(models_.size()),
      absent_(models_.size()) {}

const std::deque<RetimingSchedule::Problem>& RetimingSchedule::problems() const {
  for (; rankings_seen_ < results_->rankings().size(); ++rankings_seen_)
    unsorted_.push_back(&results_->rankings()[rankings_seen_]);
  for (const ProblemRanking* ranking : std::exchange(unsorted_, {})) {
    // If all its trials are outside the sweep, it has no record yet that tells its problem.
    if (ranking->trials == 0) {
      unsorted_.push_back(ranking);
      continue;
    }
    const Record first = results_->get(ranking->first);
    const auto operation = operations_.find(first.family);
    if (operation == operations_.end()) continue;
    const std::string model = results_->worker(first).device.model();
    Problem*& problem = problem_of_[{model, operation->second, hash_point(first.trial.problem)}];
    if (problem == nullptr) problem = &problems_.emplace_back(Problem{model});
    problem->rankings.push_back(ranking);
    const auto baseline = baselines_.find({first.family, hash_point(first.trial.problem)});
    if (baseline != baselines_.end()) problem->baselines.push_back(baseline->second);
  }
  return problems_;
}

RetimingSchedule::Finalists RetimingSchedule::finalists(const Problem& problem) const {
  Finalists all;
  bool needed = false;
  double best = INFINITY;
  for (const ProblemRanking* ranking : problem.rankings) {
    if (!ranking->fastest.empty() && !ranking->fastest.front().unchecked)
      best = std::min(best, ranking->fastest.front().score);
  }
  for (const ProblemRanking* ranking : problem.rankings) {
    if (!ranking->fastest.empty() && std::isfinite(best) &&
        score_ratio(ranking->fastest.front().score, best) > kHopelessRatio)
      continue;
    std::ranges::copy(ranking->finalists(), std::back_inserter(all));
    needed = needed || results_->needs_final(*ranking);
  }
  for (const TrialId id : problem.baselines) {
    if (!is_timed(results_->status(id).value_or(Status::invalid)) ||
        std::ranges::count(all, id, &ProblemRanking::TimedTrial::id) > 0)
      continue;
    const Record record = results_->get(id);
    if (results_->worker(record).device.model() == problem.model)
      all.push_back({id, record.score(), record.run_s});
  }
  return needed || (all.size() > 1 && results_->common_final(all) == nullptr) ? all : Finalists{};
}

/// A problem with a finalist that must run alone waits until no other is left.
void RetimingSchedule::refill() {
  queues_.clear();
  const Problem* alone = nullptr;
  const auto must_run_alone = [&](const auto& trial) {
    return interrupted_.must_run_alone(trial.id);
  };
  for (const Problem& problem : problems()) {
    const Finalists trials = finalists(problem);
    if (trials.empty() || !has_worker(problem.model)) continue;
    if (std::ranges::any_of(trials, must_run_alone)) {
      alone = &problem;
    } else {
      queues_[problem.model].push_back(&problem);
    }
  }
  if (queues_.empty() && alone != nullptr) queues_[alone->model].push_back(alone);
}

bool RetimingSchedule::has_worker(const std::string& model) const {
  for (std::size_t worker = 0; worker < models_.size(); ++worker) {
    if (!absent_[worker] && models_[worker] == model) return true;
  }
  return false;
}

std::vector<RetimingSchedule::Assign> RetimingSchedule::assign() {
  // One runs while the next one's binaries are fetched.
  constexpr std::size_t kHeldByWorker = 2;
  if (assigned_ == 0) refill();
  std::vector<Assign> result;
  for (std::size_t most = 1; most <= kHeldByWorker; ++most) {
    for (std::size_t worker = 0; worker < models_.size(); ++worker) {
      auto& queue = queues_[models_[worker]];
      while (!queue.empty() && finalists(*queue.front()).empty()) queue.pop_front();
      if (queue.empty() || absent_[worker] || held_[worker] >= most) continue;
      Assign& assigned = result.emplace_back(Assign{worker, {}});
      for (const auto& trial : finalists(*queue.front()))
        assigned.finalists.push_back(results_->get(trial.id));
      queue.pop_front();
      ++held_[worker];
      ++assigned_;
    }
  }
  return result;
}

void RetimingSchedule::finished(std::size_t worker) {
  --held_[worker];
  --assigned_;
}

void RetimingSchedule::dismiss(std::size_t worker) {
  assigned_ -= std::exchange(held_[worker], 0);
  absent_[worker] = true;
}

double RetimingSchedule::estimate_s() const {
  double total_s = 0;
  double longest_s = 0;
  for (const Problem& problem : problems()) {
    double round_s = 0;
    for (const auto& trial : finalists(problem)) round_s += kFinalTurns * trial.run_s;
    total_s += round_s;
    longest_s = std::max(longest_s, round_s);
  }
  return (total_s / static_cast<double>(models_.size())) + longest_s;
}

}  // namespace ksweep::orchestrator
