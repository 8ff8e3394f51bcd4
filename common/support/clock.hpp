#pragma once

#include <chrono>

namespace ksweep {

/// Seconds on a monotonic clock with an arbitrary origin.
inline double now_s() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace ksweep
