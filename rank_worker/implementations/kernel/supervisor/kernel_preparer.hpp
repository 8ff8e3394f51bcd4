#pragma once

#include "rank_worker/supervisor/preparer.hpp"

namespace ksweep::worker {

/// Prepares trials that the back end's executor checks against a reference kernel. The back end's
/// compiler builds their sources.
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

 protected:
  [[nodiscard]] const Context& context() const { return context_; }
  virtual std::shared_ptr<Build> order_build(const Plan& plan, std::size_t binary) {
    return context_.builder->kernel(context_.index, plan.binaries[binary]);
  }

 private:
  Context context_;
};

/// Pointers to all of a program's launches, with those that initialise its buffers.
auto launches_of(auto& program) {
  std::vector<decltype(program.launches.data())> all;
  for (auto& launch : program.launches) all.push_back(&launch);
  for (auto& buffer : program.buffers) {
    if (buffer.init_kernel) all.push_back(&*buffer.init_kernel);
  }
  return all;
}

/// How a launch's arguments differ from the kernel's parameters in number, size or type, if they
/// do. `buffers` are those of the launch's program.
std::optional<std::string> argument_mismatch(const Launch& launch, const KernelInfo& kernel,
                                             const std::vector<Buffer>& buffers);

}  // namespace ksweep::worker
