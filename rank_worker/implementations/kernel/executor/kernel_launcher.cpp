#include "rank_worker/implementations/kinds.hpp"

namespace ksweep::worker {
namespace {

class KernelLauncher final : public Launcher {
 public:
  explicit KernelLauncher(Modules& modules) : modules_(&modules) {}

  [[nodiscard]] bool handles(const Launch& launch) const override { return is_kernel(launch); }

  void prepare(const Launch& launch, const RunTrial& trial) override {
    modules_->kernel(trial.binaries[launch.binary], launch.entry).check(launch);
  }

  void enqueue(const Launch& launch, const RunTrial& trial, std::span<void* const> buffers,
               Stream stream) override {
    launch_kernel(modules_->kernel(trial.binaries[launch.binary], launch.entry), launch, buffers,
                  stream);
  }

  Module* module(const Launch& launch, const RunTrial& trial) override {
    return &modules_->module(trial.binaries[launch.binary]);
  }

 private:
  Modules* modules_;
};

}  // namespace

std::unique_ptr<Launcher> kernel_launcher(const Launcher::Context& context) {
  return std::make_unique<KernelLauncher>(*context.modules);
}

}  // namespace ksweep::worker
