// Prepares the trials of a family that has Python code: a reference, callables or Triton kernels.

#include "common/plan/tensor_map.hpp"
#include "common/support/hash.hpp"
#include "common/support/text.hpp"
#include "rank_worker/implementations/kernel/supervisor/kernel_preparer.hpp"
#include "rank_worker/implementations/kinds.hpp"
#include "rank_worker/implementations/python/supervisor/triton_launch.hpp"
#include "rank_worker/supervisor/backend.hpp"

namespace ksweep::worker {
namespace {

/// The command that runs one of the files in `programs`.
std::vector<std::string> python_command(const std::string& program) {
  const std::string chosen = environment("KSWEEP_PYTHON");
  const auto found = find_program(chosen.empty() ? "python3" : chosen, ".");
  if (!found)
    throw Error(chosen.empty() ? "the manifest needs python3, or another Python in KSWEEP_PYTHON"
                               : "the program that KSWEEP_PYTHON names is not there");
  return {*found, "-B", "-u", install_prefix() / "libexec/ksweep/python" / program};
}

bool has_launch_of(const Family& family, std::string_view library) {
  return std::ranges::count(family.all_launches(), library, &LaunchSpec::library) != 0;
}

bool is_built(const std::shared_ptr<Build>& build) {
  return build->binary().status == Status::built;
}

class PythonPreparer final : public KernelPreparer {
 public:
  explicit PythonPreparer(const Context& context) : KernelPreparer(context) {
    const bool triton = has_launch_of(*context.family, kTriton);
    const bool on_host = context.builder->backend().name == kHostBackend.name;
    hosted_ = has_launch_of(*context.family, kCallable) || (triton && on_host);
    compiles_triton_ = triton && !on_host;
  }

  std::string toolchain(const DeviceFacts& device, const ToolHistory& history,
                        std::vector<std::string>& warnings) override {
    std::string own = KernelPreparer::toolchain(device, history, warnings);
    if (compiles_triton_) own += ", " + context().builder->pool(compiler_).toolchain();
    return own;
  }

  Executor executor() override {
    Executor usual = KernelPreparer::executor();
    if (!hosted_ || context().options->build_only) return usual;
    std::vector<std::string> command = python_command("host_executor.py");
    command.push_back(Platform::real().find_child(usual.program, "executor").string() + ".so");
    command.push_back(join(large_imports(), ","));
    return {{.name = "python", .command = command}, usual.check_kernels, true};
  }

  void order_builds(Plan& plan, Builds& builds) override {
    if (builds.empty()) {
      KernelPreparer::order_builds(plan, builds);
    } else if (compiles_triton_ && std::ranges::all_of(builds, is_built)) {
      lower(plan, builds);
    }
  }

  std::optional<Outcome> refusal(const Plan& plan, const Builds& builds,
                                 const DeviceFacts& device) override {
    for (const Program* program : {&plan.kernel, &plan.reference}) {
      for (const Launch* launch : launches_of(*program)) {
        if (auto why = why_unfit(*launch, *program, builds, device))
          return Outcome{Status::invalid, launch->entry + ": " + *why};
      }
    }
    return KernelPreparer::refusal(plan, builds, device);
  }

  void prepare(const Plan& plan, const Builds& builds, RunTrial& trial) override {
    KernelPreparer::prepare(plan, builds, trial);
    trial.payload = call_reference_;
  }

 protected:
  std::shared_ptr<Build> order_build(const Plan& plan, std::size_t binary) override {
    for (const Program* program : {&plan.kernel, &plan.reference}) {
      for (const Launch* launch : launches_of(*program)) {
        if (!compiles_triton_ || launch->library != kTriton || launch->binary != binary) continue;
        const std::string source = triton_request(*launch, program->buffers);
        return context().builder->build(compiler_, hash_bytes(source),
                                        [source] { return BuildRequest{source}; });
      }
    }
    return KernelPreparer::order_build(plan, binary);
  }

 private:
  /// The libraries that take seconds to import, which a spare executor does ahead of its turn.
  [[nodiscard]] std::vector<std::string> large_imports() const {
    std::vector<std::string> names;
    for (const char* name : {"torch", "cupy", "triton"}) {
      const auto imports = [&](const NamedText& source) {
        return source.text.find(fmt::format("import {}", name)) != std::string::npos;
      };
      if (std::ranges::any_of(context().family->files.sources, imports)) names.emplace_back(name);
    }
    return names;
  }

  /// A launch that cannot be lowered stays as it is, and `why_unfit` tells why.
  static void lower(Plan& plan, const Builds& builds) {
    for (Program* program : {&plan.kernel, &plan.reference}) {
      program->buffers.push_back({.name = "Triton's scratch"});
      for (Launch* launch : launches_of(*program)) {
        if (launch->library == kTriton) why_not_lowered(*launch, program->buffers, builds);
      }
    }
  }

  static std::optional<std::string> why_not_lowered(Launch& launch, std::vector<Buffer>& buffers,
                                                    const Builds& builds) try {
    lower_triton_launch(launch, builds[launch.binary]->binary().launch_facts, buffers,
                        buffers.size() - 1);
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }

  [[nodiscard]] std::optional<std::string> why_unfit(const Launch& launch, const Program& program,
                                                     const Builds& builds,
                                                     const DeviceFacts& device) const {
    if (compiles_triton_ && launch.library == kTriton) {
      Launch copy = launch;
      std::vector<Buffer> buffers = program.buffers;
      return why_not_lowered(copy, buffers, builds);
    }
    if (!is_kernel(launch)) return std::nullopt;
    if (launch.threads() > device.max_block_size)
      return fmt::format("the block's size is {}; the device allows 1 to {}", launch.threads(),
                         device.max_block_size);
    for (const Argument& argument : launch.arguments) {
      const auto* map = std::get_if<TensorMap>(&argument);
      if (auto flaw = map != nullptr ? validate_tensor_map(*map, device) : std::nullopt)
        return "a descriptor: " + *flaw;
    }
    return std::nullopt;
  }

  ChildProgram compiler_{.name = "triton", .command = python_command("compile_triton.py")};
  std::string call_reference_ = wire::encode(python_command("call_reference.py"));
  bool hosted_ = false;  ///< The executor must run in a Python process.
  bool compiles_triton_ = false;
};

}  // namespace

std::unique_ptr<Preparer> python_preparer(const Preparer::Context& context) {
  for (const std::string_view library : {kPython, kCallable, kTriton}) {
    if (has_launch_of(*context.family, library)) return std::make_unique<PythonPreparer>(context);
  }
  return nullptr;
}

}  // namespace ksweep::worker
