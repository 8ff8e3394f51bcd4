#include "common/support/hash.hpp"
#include "rank_worker/implementations/command/run_script.hpp"
#include "rank_worker/implementations/command/supervisor/tools.hpp"
#include "rank_worker/implementations/kinds.hpp"

namespace ksweep::worker {
namespace {

/// Prepares the trials of a command family. The `applies` and `build` scripts run as builds in
/// the command compiler, and the `run` script runs in the command executor.
class CommandPreparer final : public Preparer {
 public:
  explicit CommandPreparer(const Context& context) : context_(context) {}

  std::string toolchain(const DeviceFacts& device, const ToolHistory& history,
                        std::vector<std::string>& warnings) override {
    std::string identity =
        with_tool_hashes(context_.builder->pool(kCommandProgram).toolchain(), *context_.family,
                         device, context_.options->build_only, history, warnings);
    if (!context_.options->build_only) probe_tools(*context_.family, device);
    return identity;
  }

  Executor executor() override {
    return {.program = kCommandProgram,
            .has_guest = context_.family->implementation.commands->list_uses_gpu};
  }

  /// The `build` script waits until `applies` has accepted the config.
  void order_builds(Plan& plan, Builds& builds) override {
    std::vector<const Script*> scripts{&plan.scripts->applies, &plan.scripts->build};
    std::erase_if(scripts, [](const Script* script) { return script->steps.empty(); });
    if (builds.size() == scripts.size()) return;
    if (!builds.empty() && builds.back()->binary().status != Status::built) return;
    const Script& script = *scripts[builds.size()];
    builds.push_back(
        context_.builder->build(kCommandProgram, hash_bytes(wire::encode(context_.index, script)),
                                [this, script] { return BuildRequest{encoded(script)}; }));
    plan.kernel_binaries = builds.size();
  }

  void prepare(const Plan& plan, const Builds& /*builds*/, RunTrial& trial) override {
    Script run = plan.scripts->run;
    for (const Step& step : plan.scripts->build.steps) run.earlier_lines.push_back(step.shown.line);
    trial.payload = encoded(run);
  }

 private:
  [[nodiscard]] std::string encoded(const Script& script) const {
    return wire::encode(command::ScriptRequest{script, context_.family->files.sources});
  }

  Context context_;
};

}  // namespace

std::unique_ptr<Preparer> command_preparer(const Preparer::Context& context) {
  if (!context.family->implementation.commands) return nullptr;
  return std::make_unique<CommandPreparer>(context);
}

}  // namespace ksweep::worker
