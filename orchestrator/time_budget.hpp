#pragma once

#include <functional>
#include <optional>

#include "orchestrator/schedule/retiming.hpp"

namespace ksweep::orchestrator {

/// The two limits on a run's time: the budget of `--time`, and the end of the Slurm job.
class TimeBudget {
 public:
  /// Earlier runs have used `used_s` of the budget. `elapsed_s` gives the seconds since the start
  /// of this run.
  TimeBudget(std::optional<double> budget_s, double used_s, std::function<double()> elapsed_s);

  [[nodiscard]] double used_s() const { return used_s_; }
  /// Infinite without a budget.
  [[nodiscard]] double left_s() const { return budget_s_ - used_s_ - elapsed_s_(); }
  /// The time until the run must stop, for its file to be written before Slurm kills the job.
  [[nodiscard]] double job_left_s() const { return job_stop_s_ - elapsed_s_(); }
  /// How much of the budget to keep back for the finals.
  double finals_reserve_s(const RetimingSchedule& finals);

 private:
  std::function<double()> elapsed_s_;
  double budget_s_, used_s_;
  double job_stop_s_ = INFINITY;
  double reserve_s_ = 0, next_estimate_s_ = 0;
};

}  // namespace ksweep::orchestrator
