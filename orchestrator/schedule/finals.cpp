#include "orchestrator/schedule/finals.hpp"

#include <algorithm>

#include "common/protocol/rank_messages.hpp"

namespace ksweep {
namespace {

/// One runs while the next one's binaries are fetched.
constexpr std::size_t kHeldByWorker = 2;

}  // namespace

FinalsSchedule::FinalsSchedule(const Results& results, std::vector<std::string> models,
                               std::vector<std::string> families)
    : results_(&results),
      suspects_(results),
      models_(std::move(models)),
      families_(std::move(families)),
      held_(models_.size()),
      absent_(models_.size()) {}

/// A problem with a finalist that must run alone waits until no other is left.
void FinalsSchedule::refill() {
  queues_.clear();
  std::pair<std::string, const Contest*> alone;
  for (const Contest& contest : results_->contests()) {
    if (!results_->needs_final(contest)) continue;
    const Record first = results_->get(contest.first);
    std::string model = results_->worker(first).device.model();
    if (!has_worker(model) ||
        (!families_.empty() && std::ranges::count(families_, first.family) == 0))
      continue;
    if (std::ranges::any_of(contest.finalists(), [&](const Contest::Entrant& e) {
          return suspects_.must_run_alone(e.id);
        })) {
      alone = {std::move(model), &contest};
    } else {
      queues_[model].push_back(&contest);
    }
  }
  if (queues_.empty() && alone.second != nullptr) queues_[alone.first].push_back(alone.second);
}

bool FinalsSchedule::has_worker(const std::string& model) const {
  for (std::size_t worker = 0; worker < models_.size(); ++worker) {
    if (!absent_[worker] && models_[worker] == model) return true;
  }
  return false;
}

std::vector<FinalsSchedule::Deal> FinalsSchedule::deals() {
  if (dealt_ == 0) refill();
  std::vector<Deal> result;
  for (std::size_t most = 1; most <= kHeldByWorker; ++most) {
    for (std::size_t worker = 0; worker < models_.size(); ++worker) {
      auto& queue = queues_[models_[worker]];
      while (!queue.empty() && !results_->needs_final(*queue.front())) queue.pop_front();
      if (queue.empty() || absent_[worker] || held_[worker] >= most) continue;
      Deal& deal =
          result.emplace_back(Deal{worker, {}, results_->get(queue.front()->first).family});
      for (const Contest::Entrant& entrant : queue.front()->finalists())
        deal.finalists.push_back(results_->get(entrant.id).trial);
      queue.pop_front();
      ++held_[worker];
      ++dealt_;
    }
  }
  return result;
}

void FinalsSchedule::finished(std::size_t worker) {
  --held_[worker];
  --dealt_;
}

void FinalsSchedule::dismiss(std::size_t worker) {
  dealt_ -= std::exchange(held_[worker], 0);
  absent_[worker] = true;
}

double FinalsSchedule::estimate_s() const {
  double total_s = 0;
  double longest_s = 0;
  for (const Contest& contest : results_->contests()) {
    if (!results_->needs_final(contest)) continue;
    double round_s = 0;
    for (const Contest::Entrant& entrant : contest.finalists())
      round_s += kFinalTurns * entrant.run_s;
    total_s += round_s;
    longest_s = std::max(longest_s, round_s);
  }
  return (total_s / static_cast<double>(models_.size())) + longest_s;
}

}  // namespace ksweep
