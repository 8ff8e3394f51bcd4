#include "rank_worker/supervisor/backlog.hpp"

namespace ksweep {

std::list<Job> Backlog::take_built() {
  std::list<Job> built;
  for (auto job = building_.begin(); job != building_.end();) {
    const auto current = job++;
    if (current->built()) built.splice(built.end(), building_, current);
  }
  return built;
}

void Backlog::add_runnable(Job job) {
  std::list<Job>& jobs = runnable_[job.problem_key()];
  if (jobs.empty()) order_.push_back(job.problem_key());
  jobs.push_back(std::move(job));
  ++runnable_count_;
}

std::optional<Job> Backlog::take_runnable() {
  if (order_.empty()) return std::nullopt;
  return pop(order_.begin());
}

std::vector<TrialId> Backlog::give_back(std::size_t count) {
  std::vector<TrialId> ids;
  for (; ids.size() < count && !building_.empty(); building_.pop_back())
    ids.push_back(building_.back().task().trial.id);
  while (ids.size() < count && !order_.empty())
    ids.push_back(pop(std::prev(order_.end())).task().trial.id);
  return ids;
}

Job Backlog::pop(std::list<std::uint64_t>::iterator problem) {
  std::list<Job>& jobs = runnable_.at(*problem);
  Job job = std::move(jobs.front());
  jobs.pop_front();
  --runnable_count_;
  if (jobs.empty()) {
    runnable_.erase(*problem);
    order_.erase(problem);
  }
  return job;
}

}  // namespace ksweep
