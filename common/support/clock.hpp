#pragma once

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

namespace ksweep {

/// In ISO 8601, to the microsecond.
std::string utc_now();

/// Seconds on a monotonic clock with an arbitrary origin.
inline double now_s() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// For time limits, in the main thread of a process that asks often. It stands still while the
/// process does, so a job that was suspended does not blame its trials or ranks for the pause.
inline double unsuspended_s() {
  constexpr double kLongestStepS = 0.25;
  static double last_s = now_s();
  static double total_s = 0;
  const double before_s = std::exchange(last_s, now_s());
  return total_s += std::min(last_s - before_s, kLongestStepS);
}

}  // namespace ksweep
