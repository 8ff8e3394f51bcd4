#include "orchestrator/space/search_limit.hpp"

#include <ctime>

#include "common/process/stop_signals.hpp"

namespace ksweep::orchestrator {
namespace {

constexpr double kCheckIntervalS = 0.02;

thread_local double current_deadline_s = INFINITY;

double thread_cpu_s() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + (1e-9 * static_cast<double>(time.tv_nsec));
}

}  // namespace

SearchDeadline::SearchDeadline(double deadline_s)
    : outer_s_(std::exchange(current_deadline_s, deadline_s)) {}

SearchDeadline::~SearchDeadline() { current_deadline_s = outer_s_; }

bool SearchLimit::reached() {
  if (stop_signal() != 0) throw SearchStopped();
  const double now = now_s();
  if (reached_ || now < next_check_s_) return reached_;
  next_check_s_ = now + kCheckIntervalS;
  // Reading the CPU time is a system call, so it is not read in a search's first second.
  if (std::isnan(first_cpu_s_)) first_cpu_s_ = thread_cpu_s() - 1;
  past_deadline_ = now > current_deadline_s;
  reached_ = past_deadline_ || thread_cpu_s() - first_cpu_s_ > limit_s_;
  return reached_;
}

void SearchLimit::give_up(const std::string& cause) const {
  throw TooSparse(fmt::format(
      "{}, and {}; narrow the ranges, turn a constraint into a dependent range, or use --strategy "
      "hunt, which favours small sizes",
      cause, past_deadline_ ? "the time allows no longer search" : "a long search found no point"));
}

}  // namespace ksweep::orchestrator
