#pragma once

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

namespace ksweep {

/// The current time in ISO 8601, to the microsecond.
std::string utc_now();

/// Seconds on a monotonic clock with an arbitrary origin.
inline double now_s() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Seconds on a clock that stops while the process is suspended, so that a pause does not trip the
/// time limits of trials or ranks. Call it often, and only from the main thread.
inline double unsuspended_s() {
  constexpr double kLongestStepS = 0.25;
  static double last_s = now_s();
  static double total_s = 0;
  const double before_s = std::exchange(last_s, now_s());
  return total_s += std::min(last_s - before_s, kLongestStepS);
}

}  // namespace ksweep
