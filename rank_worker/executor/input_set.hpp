#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "common/plan/tolerance.hpp"
#include "rank_worker/executor/check_kernels.hpp"

namespace ksweep::worker {

/// Values for a problem's buffers, with the reference's results. No kernel under test gets to see
/// this memory.
struct InputSet {
  struct Images {
    std::shared_ptr<Memory> initial;  ///< Shared by the sets in which it is the same.
    // Only outputs have the rest.
    Memory expected;
    Memory responses;  ///< A `device::Response` for each element, from the first probe on.
    device::Allowance allowance{};
    double largest = 0;  ///< Of the expected values that are finite and normal.
    double rms = 0;
    bool has_reach = false;  ///< The responses include redrawn inputs.
  };
  std::vector<Images> buffers{};  ///< In the program's order. Scratch has no images.
  bool proves_something = false;  ///< Neither zeros nor untouched outputs would match.
  std::size_t probe_rounds = 0;
  std::uint64_t checksum = 0;
};

/// Keeps what the probes have found.
void set_tolerance(device::Allowance& allowance, const Tolerance& tolerance);

/// Of the initial and the expected images.
std::uint64_t checksum(CheckKernels& support, const InputSet& inputs);

/// Further sets of one kind. They are made when the first trial needs them, and may be none.
struct ExtraInputs {
  bool made = false;
  std::vector<InputSet> sets{};
  std::string note{};  ///< What could not be checked.
};

/// All that is kept of a problem between its trials.
struct ProblemData {
  std::uint64_t key = 0;
  InputSet first{};
  double reference_s = 0;  ///< What the reference took on the first set.
  bool reductions_measured = false;
  ExtraInputs other{}, coarse{}, last_term{}, wide{};
  bool may_alternate = false;  ///< A kernel should take as long on `other` as on `first`.
  /// Coarse sets have given this error ratio to a kernel in which no fault was then found.
  std::map<std::size_t, double> coarse_noise{};

  std::vector<InputSet*> sets();
  std::size_t bytes();
};

}  // namespace ksweep::worker
