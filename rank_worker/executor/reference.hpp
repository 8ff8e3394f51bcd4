#pragma once

#include <functional>

#include "rank_worker/executor/input_changes.hpp"
#include "rank_worker/executor/working_buffers.hpp"

namespace ksweep::worker {

using Announce = std::function<void(const PhaseStarted&)>;

/// Whether `init` kernels run again after a change, so that what they derive fits the new values.
enum class InitKernels : std::uint8_t { skip, rerun };

/// Makes sets of inputs for a job, and runs the job's reference on them.
class Reference {
 public:
  /// `usual_s` is what the reference has taken before.
  Reference(CheckKernels& support, WorkingBuffers& stage, const RunTrial& job,
            const Announce& announce, double usual_s)
      : support_(&support), stage_(&stage), job_(&job), announce_(&announce), usual_s_(usual_s) {}

  /// Makes the set that the manifest describes. The outcome is `wrong` if the reference is at
  /// fault.
  Outcome make_first(ProblemData& data, const Modules& modules);

  /// Runs the reference on changed inputs. The results are on its stage, and not yet in the set,
  /// which must live as long as they are in use. With a `guard_seed`, the guard bands change too.
  void run_changed(InputSet& changed, const InputSet& base, const Changes& changes,
                   InitKernels init_kernels, ExtraCheck check, std::uint64_t guard_seed = 0);

  /// A whole set of changed inputs with the tolerances of `base`, if the reference runs cleanly.
  std::optional<InputSet> make_changed(const InputSet& base, const Changes& changes,
                                       ExtraCheck check);

  [[nodiscard]] bool skips(ExtraCheck check) const;
  /// A seed that follows the job's, and differs for each check and number.
  [[nodiscard]] std::uint64_t seed(ExtraCheck check, std::uint64_t number) const;
  void announce(const PhaseStarted& progress) const { (*announce_)(progress); }

  [[nodiscard]] CheckKernels& support() const { return *support_; }
  [[nodiscard]] const WorkingBuffers& stage() const { return *stage_; }
  [[nodiscard]] const RunTrial& job() const { return *job_; }
  [[nodiscard]] const Program& program() const { return job_->reference; }

 private:
  std::shared_ptr<Memory> changed_image(const Buffer& buffer, const Memory& base,
                                        const device::Change& change, bool afresh,
                                        std::uint64_t guard_seed);
  void execute(const InputSet& inputs, InitKernels init_kernels, ExtraCheck check);
  Outcome keep_results(InputSet& inputs);

  CheckKernels* support_;
  WorkingBuffers* stage_;
  const RunTrial* job_;
  const Announce* announce_;
  double usual_s_;
};

}  // namespace ksweep::worker
