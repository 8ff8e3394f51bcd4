#pragma once

#include "common/support/clock.hpp"
#include "rank_worker/executor/check_kernels.hpp"

namespace ksweep::worker {

/// While this object lives, a kernel holds the stream, and whatever is queued after it waits.
class Gate {
 public:
  explicit Gate(CheckKernels& kernels) : flag_(kernels.device().gate_flag()) {
    if (flag_.host == nullptr) return;
    *flag_.host = 0;
    kernels.run("ks_gate", 1, flag_.device);
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() {
    if (flag_.host != nullptr) *flag_.host = 1;
  }

  /// The kernel gives way by itself after more than a second. Only host code that waits for the
  /// device takes that long.
  [[nodiscard]] bool has_expired() const {
    return flag_.host != nullptr && now_s() - closed_s_ > 1;
  }

 private:
  SharedFlag flag_;
  double closed_s_ = now_s();
};

}  // namespace ksweep::worker
