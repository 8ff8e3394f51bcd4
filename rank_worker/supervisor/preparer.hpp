#pragma once

#include "common/device/tool_identity.hpp"
#include "rank_worker/supervisor/builder.hpp"

namespace ksweep::worker {

/// The worker's interface to one family: what to build, with which compiler, and how to prepare a
/// trial for the executor. Each kind of implementation has one; see `implementations/kinds.hpp`.
class Preparer {
 public:
  struct Context {
    const Family* family;
    std::size_t index;  ///< Of the family, among the builder's.
    Builder* builder;
    const RunOptions* options;
    std::string_view data_folder{};
  };
  struct Executor {
    ChildProgram program;
    Builds check_kernels{};
    /// It is slow to start, so a second one waits to take over after a fault.
    bool keeps_spare = false;
    /// Something other than the ranks' executors takes turns on the GPU too.
    bool has_guest = false;
  };

  virtual ~Preparer() = default;

  /// Starts the family's compilers, and identifies them so that a resume notices a change.
  /// Any lines of `toolchain.hpp` follow the identity.
  virtual std::string toolchain(const DeviceFacts& device, const ToolHistory& history,
                                std::vector<std::string>& warnings) = 0;
  /// The executor that runs the trials. A worker has only one: that of its first family, unless
  /// another needs a command of its own.
  virtual Executor executor() = 0;

  /// Appends a trial's next builds, the implementation's (`plan.kernel_binaries`) before the
  /// reference's. It is called again each time all have ended, until it appends none.
  virtual void order_builds(Plan& plan, Builds& builds) = 0;

  /// Gives the outcome of a trial whose builds succeeded but that cannot run on the device.
  virtual std::optional<Outcome> refusal(const Plan& /*plan*/, const Builds& /*builds*/,
                                         const DeviceFacts& /*device*/) {
    return std::nullopt;
  }
  /// Fills in what the executor needs to run the trial.
  virtual void prepare(const Plan& plan, const Builds& builds, RunTrial& trial) = 0;
  /// Adds to the trial's record what the builds tell.
  virtual void annotate(const Plan& /*plan*/, const Builds& /*builds*/, Record& /*record*/) {}
};

}  // namespace ksweep::worker
