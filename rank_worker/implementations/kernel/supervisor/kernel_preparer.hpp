#pragma once

#include "rank_worker/supervisor/preparer.hpp"

namespace ksweep::worker {

/// Prepares trials that the back end's executor checks against a reference kernel. The back end's
/// compiler builds their sources. This also serves calls of a vendor's library, which have none.
class KernelPreparer : public Preparer {
 public:
  explicit KernelPreparer(const Context& context) : context_(context) {}

  std::string toolchain(const DeviceFacts& /*device*/, const ToolHistory& /*history*/,
                        std::vector<std::string>& /*warnings*/) override {
    return context_.builder->toolchain();
  }
  Executor executor() override {
    return {context_.builder->backend(), context_.builder->check_kernels()};
  }
  void order_builds(Plan& plan, Builds& builds) override;
  std::optional<Outcome> refusal(const Plan& plan, const Builds& builds,
                                 const DeviceFacts& device) override;
  void prepare(const Plan& plan, const Builds& builds, RunTrial& trial) override;
  void annotate(const Plan& plan, const Builds& builds, Record& record) override;

 private:
  Context context_;
};

/// How a launch's arguments differ from the kernel's parameters in number, size or type, if they
/// do. `buffers` are those of the launch's program.
std::optional<std::string> argument_mismatch(const Launch& launch, const KernelInfo& kernel,
                                             const std::vector<Buffer>& buffers);

}  // namespace ksweep::worker
