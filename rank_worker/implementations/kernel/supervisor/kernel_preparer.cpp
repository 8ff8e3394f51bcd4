#include "rank_worker/implementations/kernel/supervisor/kernel_preparer.hpp"

#include "common/support/hash.hpp"
#include "common/support/symbols.hpp"
#include "rank_worker/implementations/kinds.hpp"

namespace ksweep::worker {
namespace {

auto kernel_launches(auto& program) {
  auto all = launches_of(program);
  std::erase_if(all, [](const Launch* launch) { return !is_kernel(*launch); });
  return all;
}

const KernelInfo* kernel_of(const Launch& launch, const Builds& builds) {
  return find_named(builds[launch.binary]->binary().kernels, launch.entry);
}

/// Says why an entry names no single kernel of its binary; empty if it does.
std::string why_not_found(const Launch& launch, const Builds& builds) {
  std::vector<std::string> candidates;
  for (const KernelInfo& kernel : builds[launch.binary]->binary().kernels) {
    if (kernel.name == launch.entry) candidates.push_back(demangled(kernel.symbol));
  }
  if (candidates.size() == 1) return {};
  if (candidates.empty()) {
    return fmt::format(
        "the binary has no kernel '{}'{}", launch.entry,
        is_identifier(launch.entry)
            ? "; a template needs its arguments, and a kernel in a namespace its whole name"
            : "");
  }
  return fmt::format("the entry '{}' is ambiguous; it may be:\n{}", launch.entry,
                     join(candidates, "\n"));
}

std::optional<Outcome> refusal_of(const Program& program, const Builds& builds,
                                  const DeviceFacts& device) {
  for (const Launch* launch : kernel_launches(program)) {
    if (std::string why = why_not_found(*launch, builds); !why.empty())
      return Outcome{Status::build_error, std::move(why)};
    const KernelInfo* kernel = kernel_of(*launch, builds);
    if (auto message = argument_mismatch(*launch, *kernel, program.buffers))
      return Outcome{Status::build_error, std::move(*message)};
    const std::int64_t bytes = kernel->resources.shared_bytes + launch->shared_bytes;
    if (bytes <= device.max_shared_bytes) continue;
    return Outcome{Status::invalid,
                   fmt::format("{}: shared memory is {}; the device allows 0 to {}", launch->entry,
                               bytes, device.max_shared_bytes)};
  }
  return std::nullopt;
}

}  // namespace

std::unique_ptr<Preparer> kernel_preparer(const Preparer::Context& context) {
  return std::make_unique<KernelPreparer>(context);
}

void KernelPreparer::order_builds(Plan& plan, Builds& builds) {
  if (!builds.empty()) return;
  if (context_.options->build_only) {
    plan.binaries.resize(plan.kernel_binaries);
    plan.reference = {};
  }
  // The reference comes last in the plan, but is built first because many trials wait for it.
  builds.resize(plan.binaries.size());
  for (std::size_t i = builds.size(); i-- > 0;) builds[i] = order_build(plan, i);
}

std::optional<Outcome> KernelPreparer::refusal(const Plan& plan, const Builds& builds,
                                               const DeviceFacts& device) {
  if (auto own = refusal_of(plan.kernel, builds, device)) return own;
  auto outcome = refusal_of(plan.reference, builds, device);
  if (outcome) outcome->message = in_the_reference(outcome->message);
  return outcome;
}

void KernelPreparer::prepare(const Plan& plan, const Builds& builds, RunTrial& trial) {
  trial.kernel = plan.kernel;
  trial.reference = plan.reference;
  // The data key must not depend on the implementation. So it leaves out the implementation's
  // scratch, which the reference lacks, and names binaries by their code and not by their macros.
  Program reference = plan.reference;
  while (!reference.buffers.empty() && !reference.buffers.back().present)
    reference.buffers.pop_back();
  for (Launch* launch : kernel_launches(reference))
    launch->binary = builds[launch->binary]->code_hash;
  trial.data_key = hash_bytes(wire::encode(context_.family->operation.name, reference, trial.seed));
  for (Buffer& buffer : trial.reference.buffers) {
    for (auto* file : {&buffer.init_file, &buffer.expected_file}) {
      if (*file && !(*file)->starts_with(kGiven)) *file = Path(context_.data_folder) / **file;
    }
  }
  if (plan.reference.has_one_answer()) trial.skipped = {ExtraCheck::all_but_given};
}

void KernelPreparer::annotate(const Plan& plan, const Builds& builds, Record& record) {
  record.cached =
      std::ranges::all_of(std::span(builds).first(plan.kernel_binaries), &Build::cached);
  Resources& most = record.resources;
  for (const Launch& launch : plan.kernel.launches) {
    const KernelInfo* kernel = is_kernel(launch) ? kernel_of(launch, builds) : nullptr;
    if (kernel == nullptr || kernel->resources.registers < 0) continue;
    most.registers = std::max(most.registers, kernel->resources.registers);
    most.spill_bytes = std::max(most.spill_bytes, kernel->resources.spill_bytes);
    most.shared_bytes =
        std::max(most.shared_bytes, kernel->resources.shared_bytes + launch.shared_bytes);
  }
}

}  // namespace ksweep::worker
