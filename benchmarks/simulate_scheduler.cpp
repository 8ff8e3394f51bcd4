// Drives the scheduler with 4,096 workers on a simulated clock, and prints how busy they were.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <queue>

#include "common/support/clock.hpp"
#include "common/support/overloaded.hpp"
#include "common/support/random.hpp"
#include "orchestrator/schedule/scheduler.hpp"

namespace ksweep::orchestrator {
namespace {

constexpr std::size_t kWorkers = 4096;
constexpr std::size_t kTrials = 1000 * kWorkers;
constexpr std::size_t kProblems = 100;
constexpr std::size_t kWindow = 64 * kWorkers;  ///< As in the dispatcher.
/// From a decision to its arrival, and again for the answer: a rank's longest pause between polls.
constexpr double kLatencyS = 0.005;

/// Pareto with shape 1.5, whose variance is infinite: from 0.1 s up to the default timeout.
double trial_s(TrialId id) {
  const double uniform = static_cast<double>(Random(id).below(1'000'000) + 1) / 1e6;
  return std::min(0.1 / std::pow(uniform, 1 / 1.5), 10.0);
}

class Simulation {
 public:
  void run() {
    for (std::size_t worker = 0; worker < kWorkers; ++worker) advance_worker(worker);
    while (!events_.empty()) {
      const Event event = events_.top();
      events_.pop();
      now_s_ = event.at_s;
      event.action();
      add_trials();
      for (const Scheduler::Action& action : scheduler_.actions())
        after(kLatencyS, [this, action] { receive(action); });
    }
  }

  [[nodiscard]] std::size_t finished() const { return finished_; }
  [[nodiscard]] double busy() const { return busy_s_ / (now_s_ * kWorkers); }
  [[nodiscard]] double simulated_s() const { return now_s_; }

 private:
  struct Event {
    double at_s;
    std::size_t number;  ///< Keeps messages in order.
    std::function<void()> action;
    bool operator<(const Event& other) const {
      return std::pair(at_s, number) > std::pair(other.at_s, other.number);
    }
  };
  struct Worker {
    std::deque<TrialId> backlog;
    double typical_s = 0.005;
    bool running = false;
    bool requested = false;
  };

  void after(double delay_s, std::function<void()> action) {
    events_.push({now_s_ + delay_s, ++events_made_, std::move(action)});
  }

  void add_trials() {
    if (scheduler_.undealt() > kWindow / 4 || sampled_ == kTrials) return;
    std::vector<Scheduler::Item> items;
    for (; items.size() < kWindow && sampled_ < kTrials; ++sampled_)
      items.push_back({sampled_, sampled_ / kProblems, sampled_ % kProblems});
    scheduler_.add(items);
  }

  void receive(const Scheduler::Action& action) {
    std::visit(
        Overloaded{[&](const Scheduler::Assign& deal) {
                     Worker& worker = workers_[deal.worker];
                     worker.backlog.insert(worker.backlog.end(), deal.ids.begin(), deal.ids.end());
                     worker.requested = false;
                     advance_worker(deal.worker);
                   },
                   [&](const Scheduler::Recall& back) {
                     auto& backlog = workers_[back.worker].backlog;
                     std::vector<TrialId> ids;
                     for (; ids.size() < back.count && !backlog.empty(); backlog.pop_back())
                       ids.push_back(backlog.back());
                     after(kLatencyS, [this, back, ids] { scheduler_.returned(back.worker, ids); });
                     advance_worker(back.worker);
                   }},
        action);
  }

  /// Like a real worker, it asks for more when it holds less than about a second of work.
  void advance_worker(std::size_t index) {
    Worker& worker = workers_[index];
    if (!worker.running && !worker.backlog.empty()) {
      const TrialId id = worker.backlog.front();
      worker.backlog.pop_front();
      worker.running = true;
      after(trial_s(id), [this, index, id] { finish(index, id); });
    }
    const auto enough = static_cast<std::size_t>(std::max(1 / worker.typical_s, 1.0));
    if (worker.backlog.size() < enough && !std::exchange(worker.requested, true))
      after(kLatencyS, [this, index, enough] { scheduler_.request(index, enough); });
  }

  void finish(std::size_t index, TrialId id) {
    Worker& worker = workers_[index];
    worker.running = false;
    worker.typical_s += (trial_s(id) - worker.typical_s) / 8;
    busy_s_ += trial_s(id);
    ++finished_;
    after(kLatencyS, [this, index, id] { scheduler_.finished(index, id); });
    advance_worker(index);
  }

  Scheduler scheduler_{std::vector<std::size_t>(kWorkers, 8)};
  std::vector<Worker> workers_{kWorkers};
  std::priority_queue<Event> events_;
  std::size_t events_made_ = 0, sampled_ = 0, finished_ = 0;
  double now_s_ = 0, busy_s_ = 0;
};

}  // namespace
}  // namespace ksweep::orchestrator

int main() try {
  const double start_s = ksweep::now_s();
  ksweep::orchestrator::Simulation simulation;
  simulation.run();
  fmt::print(
      R"({{"workers": {}, "trials": {}, "finished": {}, "busy": {}, "simulated_s": {}, "real_s": {}}})"
      "\n",
      ksweep::orchestrator::kWorkers, ksweep::orchestrator::kTrials, simulation.finished(),
      simulation.busy(), simulation.simulated_s(), ksweep::now_s() - start_s);
  return 0;
} catch (const std::exception& error) {
  static_cast<void>(std::fputs(error.what(), stderr));
  return 2;
}
