#pragma once

#include <map>
#include <memory>
#include <vector>

#include "common/plan/plan.hpp"
#include "rank_worker/executor/check_arguments.hpp"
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
    /// It holds for any output with the same checksum, until the tolerance is set or probed.
    mutable device::Report last_report{};

    /// Keeps what the probes have measured.
    void set_tolerance(const Tolerance& tolerance) {
      static_cast<Tolerance&>(allowance) = tolerance;
      last_report = {};
    }
  };
  std::vector<BufferData> buffers{};  ///< In the program's order; empty for scratch.
  bool proves_something = false;      ///< Neither zeros nor untouched outputs would match.
  std::size_t probe_rounds = 0;
  std::uint64_t checksum = 0;
};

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

/// A recipe for other values of a reference's buffers, with one change for each.
using Changes = std::vector<device::Change>;

bool is_input(const Buffer& buffer);
/// Whether it is an input whose elements are random, perhaps before an `init` kernel works on them.
bool is_random(const Buffer& buffer);
/// Whether it is an input that a file, a formula or a kernel supplies.
bool is_supplied(const Buffer& buffer);
/// Whether it is tiny beside the largest input. Such integers are often lengths that set the time.
bool is_small(const Buffer& buffer, const Program& program);

/// Starts a change within the buffer's range. Its random numbers differ for each buffer and seed.
device::Change change_of(device::Change::Kind kind, const Buffer& buffer, std::uint64_t seed);

/// The inputs that keep their values when the others are drawn again.
enum class KeepInputs : std::uint8_t { nothing, small_integers, small_inputs };

/// Draws that share of the elements again.
Changes redrawn(const Program& program, std::uint64_t seed, KeepInputs kept, double share = 1);

/// A relative change of the inputs that is larger than any rounding in them or in the reference.
double perturbation_step(const Program& program);
/// Moves each real input by about `step` of itself, or by two roundings if that is more.
Changes perturbed(const Program& program, std::uint64_t seed, double step);

}  // namespace ksweep::worker
