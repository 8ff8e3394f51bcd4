#include "orchestrator/schedule/retiming.hpp"

#include <algorithm>

#include "common/protocol/rank_messages.hpp"

namespace ksweep::orchestrator {
namespace {

/// One runs while the next one's binaries are fetched.
constexpr std::size_t kHeldByWorker = 2;

}  // namespace

RetimingSchedule::RetimingSchedule(const Results& results, std::vector<std::string> models,
                                   std::vector<std::string> families)
    : results_(&results),
      interrupted_(results),
      models_(std::move(models)),
      families_(std::move(families)),
      held_(models_.size()),
      absent_(models_.size()) {}

/// A problem with a finalist that must run alone waits until no other is left.
void RetimingSchedule::refill() {
  queues_.clear();
  std::pair<std::string, const ProblemRanking*> alone;
  for (const ProblemRanking& ranking : results_->rankings()) {
    if (!results_->needs_final(ranking)) continue;
    const Record first = results_->get(ranking.first);
    std::string model = results_->worker(first).device.model();
    if (!has_worker(model) ||
        (!families_.empty() && std::ranges::count(families_, first.family) == 0))
      continue;
    if (std::ranges::any_of(ranking.finalists(), [&](const ProblemRanking::TimedTrial& e) {
          return interrupted_.must_run_alone(e.id);
        })) {
      alone = {std::move(model), &ranking};
    } else {
      queues_[model].push_back(&ranking);
    }
  }
  if (queues_.empty() && alone.second != nullptr) queues_[alone.first].push_back(alone.second);
}

bool RetimingSchedule::has_worker(const std::string& model) const {
  for (std::size_t worker = 0; worker < models_.size(); ++worker) {
    if (!absent_[worker] && models_[worker] == model) return true;
  }
  return false;
}

std::vector<RetimingSchedule::Deal> RetimingSchedule::deals() {
  if (dealt_ == 0) refill();
  std::vector<Deal> result;
  for (std::size_t most = 1; most <= kHeldByWorker; ++most) {
    for (std::size_t worker = 0; worker < models_.size(); ++worker) {
      auto& queue = queues_[models_[worker]];
      while (!queue.empty() && !results_->needs_final(*queue.front())) queue.pop_front();
      if (queue.empty() || absent_[worker] || held_[worker] >= most) continue;
      Deal& deal =
          result.emplace_back(Deal{worker, {}, results_->get(queue.front()->first).family});
      for (const ProblemRanking::TimedTrial& timed_trial : queue.front()->finalists())
        deal.finalists.push_back(results_->get(timed_trial.id).trial);
      queue.pop_front();
      ++held_[worker];
      ++dealt_;
    }
  }
  return result;
}

void RetimingSchedule::finished(std::size_t worker) {
  --held_[worker];
  --dealt_;
}

void RetimingSchedule::dismiss(std::size_t worker) {
  dealt_ -= std::exchange(held_[worker], 0);
  absent_[worker] = true;
}

double RetimingSchedule::estimate_s() const {
  double total_s = 0;
  double longest_s = 0;
  for (const ProblemRanking& ranking : results_->rankings()) {
    if (!results_->needs_final(ranking)) continue;
    double round_s = 0;
    for (const ProblemRanking::TimedTrial& timed_trial : ranking.finalists())
      round_s += kFinalTurns * timed_trial.run_s;
    total_s += round_s;
    longest_s = std::max(longest_s, round_s);
  }
  return (total_s / static_cast<double>(models_.size())) + longest_s;
}

}  // namespace ksweep::orchestrator
