#include "rank_worker/supervisor/prepared_trial.hpp"

#include <algorithm>

#include "common/support/hash.hpp"
#include "common/support/statistics.hpp"
#include "common/support/text.hpp"
#include "rank_worker/supervisor/argument_check.hpp"

namespace ksweep::worker {
namespace {

/// Operations of one compute unit in a microsecond: twenty times an H100's dense 8-bit rate.
constexpr double kImpossibleOperationsPerUs = 3e8;

/// Those that have a binary.
std::vector<const Launch*> launches_of(const Program& program) {
  std::vector<const Launch*> all;
  all.reserve(program.launches.size());
  for (const Launch& launch : program.launches) all.push_back(&launch);
  for (const Buffer& buffer : program.buffers) {
    if (buffer.init_kernel) all.push_back(&*buffer.init_kernel);
  }
  std::erase_if(all, [](const Launch* launch) { return !launch->library.empty(); });
  return all;
}

}  // namespace

PreparedTrial::PreparedTrial(Task task, Planner& planner, Builder& builder, bool build_only)
    : builder_(&builder),
      task_(std::move(task)),
      problem_key_(hash_point(task_.trial.problem) + task_.family) {
  try {
    auto planned = planner.plan(task_.trial, task_.reference_config);
    if (const auto* refused = std::get_if<Refusal>(&planned)) {
      refusal_ = {refused->status, refused->message};
      return;
    }
    plan_ = std::get<Plan>(std::move(planned));
  } catch (const Error& error) {
    // An expression that breaks at this point of the space is a fault of the family.
    refusal_ = {Status::build_error, error.what()};
    return;
  }
  if (const auto& scripts = plan_.scripts) {
    if (!scripts->applies.steps.empty()) builds_.push_back(builder.script(scripts->applies));
    plan_.kernel_binaries = builds_.size();
    build_deferred_ = !scripts->build.steps.empty();
    static_cast<void>(built());
    return;
  }
  if (build_only) {
    plan_.binaries.resize(plan_.kernel_binaries);
    plan_.reference = {};
  }
  // The reference comes last in the plan, but many trials wait for it.
  builds_.resize(plan_.binaries.size());
  for (std::size_t i = builds_.size(); i-- > 0;)
    builds_[i] = builder.kernel(task_.family, plan_.binaries[i]);
}

bool PreparedTrial::built() {
  if (!std::ranges::all_of(builds_, [](const auto& build) { return build->result.has_value(); }))
    return false;
  if (!std::exchange(build_deferred_, false) || !plan_.scripts ||
      (!builds_.empty() && builds_.front()->binary().status != Status::built))
    return true;
  builds_.push_back(builder_->script(plan_.scripts->build));
  ++plan_.kernel_binaries;
  return built();
}

std::optional<Outcome> PreparedTrial::refusal(const DeviceFacts& device) const {
  if (refusal_) return refusal_;
  for (std::size_t i = 0; i < builds_.size(); ++i) {
    const Binary& binary = builds_[i]->binary();
    if (binary.status == Status::built) continue;
    if (i < plan_.kernel_binaries) return Outcome{binary.status, binary.message};
    return Outcome{is_failure(binary.status) ? binary.status : Status::build_error,
                   "in the reference: " + binary.message};
  }
  for (const Program* program : {&plan_.kernel, &plan_.reference}) {
    for (const Launch* launch : launches_of(*program)) {
      if (auto outcome = mismatch(*program, *launch, device)) return outcome;
    }
  }
  return std::nullopt;
}

std::optional<Outcome> PreparedTrial::mismatch(const Program& program, const Launch& launch,
                                               const DeviceFacts& device) const {
  const KernelInfo* kernel = find_named(builds_[launch.binary]->binary().kernels, launch.entry);
  if (kernel == nullptr)
    return Outcome{Status::build_error, fmt::format("the binary has no kernel '{}'", launch.entry)};
  if (auto message = argument_mismatch(launch, *kernel, program.buffers))
    return Outcome{Status::build_error, std::move(*message)};
  const std::int64_t shared_bytes = kernel->resources.shared_bytes + launch.shared_bytes;
  if (shared_bytes <= device.max_shared_bytes) return std::nullopt;
  return Outcome{Status::invalid, fmt::format("{}: shared memory is {}; the device allows 0 to {}",
                                              launch.entry, shared_bytes, device.max_shared_bytes)};
}

RunTrial PreparedTrial::execution(std::uint64_t seed, const TimingPolicy& timing) const {
  RunTrial job{plan_.kernel, plan_.reference, {}, 0, seed, timing};
  for (const auto& build : builds_) job.binaries.push_back(build->key);
  if (plan_.scripts) job.script = builder_->request_for(plan_.scripts->run);
  // Where the reference's binaries stand in the list depends on the config; their keys do not.
  Program reference = plan_.reference;
  for (Launch& launch : reference.launches) {
    if (launch.library.empty()) launch.binary = job.binaries[launch.binary];
  }
  for (Buffer& buffer : reference.buffers) {
    if (buffer.init_kernel) buffer.init_kernel->binary = job.binaries[buffer.init_kernel->binary];
    if (buffer.init_file) buffer.init_file = job.binaries[*buffer.init_file];
  }
  job.data_key = hash_bytes(wire::encode(reference, seed));
  return job;
}

double PreparedTrial::credible_time_us(const std::vector<float>& samples_us,
                                       const DeviceFacts& device) const {
  const double median = summarise(samples_us).median;
  const bool too_fast =
      plan_.flops > median * kImpossibleOperationsPerUs * static_cast<double>(device.compute_units);
  return std::isfinite(median) && median > 0 && !too_fast ? median : NAN;
}

Record PreparedTrial::record(Outcome outcome, const DeviceFacts& device) const {
  Record record{.trial = task_.trial, .outcome = std::move(outcome), .flops = plan_.flops};
  record.spread = summarise(record.outcome.samples_us).spread;
  // A command need not report a time.
  if (is_timed(record.outcome.status) && !(plan_.scripts && record.outcome.samples_us.empty())) {
    record.time_us = credible_time_us(record.outcome.samples_us, device);
    if (std::isnan(record.time_us)) {
      record.outcome.message = fmt::format(
          "its time of {:.4g} us{} is impossible, so it cannot win",
          summarise(record.outcome.samples_us).median,
          std::isnan(plan_.flops) ? "" : fmt::format(" for {:.4g} operations", plan_.flops));
    }
  }
  if (refusal_) return record;
  record.build_s = 0;
  record.cached = !plan_.scripts;
  for (std::size_t i = 0; i < plan_.kernel_binaries; ++i) {
    record.build_s += builds_[i]->binary().build_s;
    record.cached = record.cached && builds_[i]->cached;
  }
  Resources& most = record.resources;
  for (const Launch& launch : plan_.kernel.launches) {
    if (!launch.library.empty()) continue;
    const KernelInfo* kernel = find_named(builds_[launch.binary]->binary().kernels, launch.entry);
    if (kernel == nullptr || kernel->resources.registers < 0) continue;
    most.registers = std::max(most.registers, kernel->resources.registers);
    most.spill_bytes = std::max(most.spill_bytes, kernel->resources.spill_bytes);
    most.shared_bytes =
        std::max(most.shared_bytes, kernel->resources.shared_bytes + launch.shared_bytes);
  }
  return record;
}

}  // namespace ksweep::worker
