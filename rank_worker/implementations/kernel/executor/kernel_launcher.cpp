#include "rank_worker/implementations/kinds.hpp"

namespace ksweep::worker {
namespace {

class KernelLauncher final : public Launcher {
 public:
  explicit KernelLauncher(Modules& modules) : modules_(&modules) {}

  [[nodiscard]] bool handles(const Launch& launch) const override { return is_kernel(launch); }

  void prepare(const Launch& launch, const RunTrial& trial) override {
    const std::int64_t most =
        modules_->kernel(trial.binaries[launch.binary], launch.entry).max_block_size();
    if (launch.threads() <= most) return;
    throw UnsupportedLaunch(
        fmt::format("{}: the block's size is {}; its registers and launch bounds allow {}",
                    launch.entry, launch.threads(), most));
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
