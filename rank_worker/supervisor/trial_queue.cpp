#include "rank_worker/supervisor/trial_queue.hpp"

namespace ksweep::worker {

std::list<PreparedTrial> TrialQueue::take_built() {
  std::list<PreparedTrial> built;
  for (auto trial = building_.begin(); trial != building_.end();) {
    const auto current = trial++;
    if (current->advance_builds()) built.splice(built.end(), building_, current);
  }
  return built;
}

void TrialQueue::add_runnable(PreparedTrial trial) {
  std::list<PreparedTrial>& trials = runnable_[trial.problem_key()];
  if (trials.empty()) order_.push_back(trial.problem_key());
  trials.push_back(std::move(trial));
  ++runnable_count_;
}

std::optional<PreparedTrial> TrialQueue::take_runnable() {
  if (order_.empty()) return std::nullopt;
  return pop(order_.begin());
}

std::vector<TrialId> TrialQueue::give_back(std::size_t count) {
  std::vector<TrialId> ids;
  for (; ids.size() < count && !building_.empty(); building_.pop_back())
    ids.push_back(building_.back().task().trial.id);
  while (ids.size() < count && !order_.empty())
    ids.push_back(pop(std::prev(order_.end())).task().trial.id);
  return ids;
}

PreparedTrial TrialQueue::pop(std::list<std::uint64_t>::iterator problem) {
  std::list<PreparedTrial>& trials = runnable_.at(*problem);
  PreparedTrial trial = std::move(trials.front());
  trials.pop_front();
  --runnable_count_;
  if (trials.empty()) {
    runnable_.erase(*problem);
    order_.erase(problem);
  }
  return trial;
}

}  // namespace ksweep::worker
