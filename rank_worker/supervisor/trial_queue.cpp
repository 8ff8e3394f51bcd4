#include "rank_worker/supervisor/trial_queue.hpp"

namespace ksweep::worker {

std::list<PreparedTrial> TrialQueue::take_built() {
  std::list<PreparedTrial> built;
  for (auto job = building_.begin(); job != building_.end();) {
    const auto current = job++;
    if (current->built()) built.splice(built.end(), building_, current);
  }
  return built;
}

void TrialQueue::add_runnable(PreparedTrial job) {
  std::list<PreparedTrial>& jobs = runnable_[job.problem_key()];
  if (jobs.empty()) order_.push_back(job.problem_key());
  jobs.push_back(std::move(job));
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
  std::list<PreparedTrial>& jobs = runnable_.at(*problem);
  PreparedTrial job = std::move(jobs.front());
  jobs.pop_front();
  --runnable_count_;
  if (jobs.empty()) {
    runnable_.erase(*problem);
    order_.erase(problem);
  }
  return job;
}

}  // namespace ksweep::worker
