#include "orchestrator/time_budget.hpp"

#include <algorithm>

#include "common/process/slurm_deadline.hpp"
#include "orchestrator/publisher.hpp"

namespace ksweep::orchestrator {
namespace {

constexpr double kLargestShareOfFinals = 0.25;
/// The margin can be small, since finals that turn out too long are shortened.
constexpr double kFinalsEstimateMargin = 1.2;
/// The finals first wait for the trials that are running, and for their own binaries.
constexpr double kStartOfFinalsS = 0.5;

}  // namespace

TimeBudget::TimeBudget(std::optional<double> budget_s, double used_s,
                       std::function<double()> elapsed_s)
    : elapsed_s_(std::move(elapsed_s)), budget_s_(budget_s.value_or(INFINITY)), used_s_(used_s) {
  if (const std::optional<double> left = job_time_left_s())
    job_stop_s_ = elapsed_s_() + *left - std::clamp(*left / 10, 3.0, 60.0);
}

double TimeBudget::finals_reserve_s(const RetimingSchedule& finals) {
  // An estimate looks at every problem, so it is renewed less often the longer it takes.
  if (const double now = elapsed_s_(); std::isfinite(budget_s_) && now >= next_estimate_s_) {
    const double finals_s = finals.estimate_s();
    const double wanted_s = finals_s > 0 ? kStartOfFinalsS + (kFinalsEstimateMargin * finals_s) : 0;
    reserve_s_ = std::min(wanted_s, kLargestShareOfFinals * budget_s_);
    next_estimate_s_ = now + ((elapsed_s_() - now) / kBookkeepingShare);
  }
  return reserve_s_;
}

}  // namespace ksweep::orchestrator
