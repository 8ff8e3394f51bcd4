#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "rank_worker/executor/check_kernels.hpp"

namespace ksweep::worker {

/// Values for a problem's buffers, with the reference's results. No kernel under test sees this
/// memory.
struct InputSet {
  struct BufferData {
    std::shared_ptr<Memory> initial;  ///< Shared by the sets in which it is the same.
    // Only outputs have the members below.
    Memory expected;
    Memory responses;  ///< A `device::Response` for each element, from the first probe on.
    device::Allowance allowance{};
    double largest = 0;  ///< The largest expected value that is finite and normal.
    double rms = 0;
    bool has_reach = false;  ///< The responses include redrawn inputs.
  };
  std::vector<BufferData> buffers{};  ///< In the program's order; empty for scratch.
  bool proves_something = false;      ///< Neither zeros nor untouched outputs would match.
  std::size_t probe_rounds = 0;
  std::uint64_t checksum = 0;
};

/// Replaces the tolerance, and keeps what the probes have measured.
inline void set_tolerance(device::Allowance& allowance, const Tolerance& tolerance) {
  static_cast<Tolerance&>(allowance) = tolerance;
}

/// Covers the initial and the expected values.
std::uint64_t checksum(CheckKernels& kernels, const InputSet& inputs);

/// The input sets of one extra check, if it has any. The first trial that needs them makes them.
struct ExtraInputs {
  bool made = false;
  std::vector<InputSet> sets{};
  std::string note{};  ///< What could not be checked.
};

/// All that is kept of a problem between its trials.
struct ProblemData {
  std::uint64_t key = 0;
  InputSet first{};
  double reference_s = 0;  ///< The reference's time on the first set.
  bool reductions_measured = false;
  ExtraInputs other{}, coarse{}, last_term{}, wide{};
  bool may_alternate = false;  ///< A kernel should take as long on `other` as on `first`.
  /// By family: the largest error ratio on coarse inputs in which a search found no wrong term.
  std::map<std::size_t, double> coarse_noise{};

  std::vector<InputSet*> sets();
  std::size_t bytes();
};

}  // namespace ksweep::worker
