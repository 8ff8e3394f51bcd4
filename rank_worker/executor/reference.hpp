#pragma once

#include <functional>

#include "rank_worker/executor/input_set.hpp"
#include "rank_worker/executor/working_buffers.hpp"

namespace ksweep::worker {

using ReportPhase = std::function<void(const PhaseStarted&)>;

/// Whether `init` kernels run again after a change, so that what they derive fits the new values.
enum class InitKernels : std::uint8_t { skip, rerun };

/// Makes sets of inputs for a trial, and runs the trial's reference on them.
class Reference {
 public:
  /// `usual_s` is what the reference has taken before.
  Reference(CheckKernels& kernels, WorkingBuffers& working, const RunTrial& trial,
            const ReportPhase& report_phase, double usual_s)
      : kernels_(&kernels),
        working_(&working),
        trial_(&trial),
        report_phase_(&report_phase),
        usual_s_(usual_s) {}

  /// Makes the set that the manifest describes. The outcome is `wrong` if the reference misbehaves.
  Outcome make_first(ProblemData& data);

  /// Runs the reference on changed inputs, and leaves its results in the working buffers. `changed`
  /// must live as long as those are in use. A `guard_seed` changes the guard bands too.
  void run_changed(InputSet& changed, const InputSet& base, const Changes& changes,
                   InitKernels init_kernels, ExtraCheck check, std::uint64_t guard_seed = 0);

  /// Makes a complete set with the tolerances of `base`, or nothing if the reference misbehaves.
  std::optional<InputSet> make_changed(const InputSet& base, const Changes& changes,
                                       ExtraCheck check);

  [[nodiscard]] bool skips(ExtraCheck check) const;
  /// A seed that derives from the trial's, and differs for each check and number.
  [[nodiscard]] std::uint64_t seed(ExtraCheck check, std::uint64_t number) const;
  void report_phase(const PhaseStarted& phase) const { (*report_phase_)(phase); }

  [[nodiscard]] CheckKernels& kernels() const { return *kernels_; }
  [[nodiscard]] const WorkingBuffers& working() const { return *working_; }
  [[nodiscard]] const RunTrial& trial() const { return *trial_; }
  [[nodiscard]] const Program& program() const { return trial_->reference; }

 private:
  std::shared_ptr<Memory> changed_buffer(const Buffer& buffer, const Memory& base,
                                         const device::Change& change, bool regenerate,
                                         std::uint64_t guard_seed);
  void execute(const InputSet& inputs, InitKernels init_kernels, ExtraCheck check);
  Outcome keep_results(InputSet& inputs);

  CheckKernels* kernels_;
  WorkingBuffers* working_;
  const RunTrial* trial_;
  const ReportPhase* report_phase_;
  double usual_s_;
};

}  // namespace ksweep::worker
