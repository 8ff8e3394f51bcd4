#include "rank_worker/executor/reference.hpp"

#include "common/family/elements.hpp"
#include "common/support/clock.hpp"
#include "common/support/files.hpp"
#include "common/support/random.hpp"
#include "rank_worker/executor/caller.hpp"
#include "rank_worker/executor/check.hpp"
#include "rank_worker/executor/guarded_buffer.hpp"

namespace ksweep::worker {
namespace {

/// A `.npy` file ends with the elements, and any other has nothing else.
void upload_file(Device& device, const Buffer& buffer, const Path& file, char* guarded) {
  const auto bytes = static_cast<std::size_t>(buffer.elements() * type_info(buffer.type).bytes);
  if (file.string().starts_with(kGiven)) {
    receive_given(device, file.string().substr(kGiven.size()), data_of(guarded), bytes);
    return;
  }
  const std::string content = read_file(file);
  if (content.size() < bytes) fail("{}: is cut short", file.string());
  device.upload(data_of(guarded), &content[content.size() - bytes], bytes);
}

}  // namespace

Outcome Reference::make_first(ProblemData& data) {
  const auto& buffers = program().buffers;
  InputSet& inputs = data.first;
  for (const Buffer& buffer : buffers) {
    InputSet::BufferData& stored = inputs.buffers.emplace_back();
    if (!buffer.present || buffer.is_scratch()) continue;
    stored.set_tolerance(tolerance_of(buffer.type, buffer.tolerance));
    stored.initial = std::make_shared<Memory>(kernels_->device(), guarded_bytes(buffer));
    fill_initial(*kernels_, buffer, stored.initial->data(), trial_->seed);
    if (buffer.init_file)
      upload_file(kernels_->device(), buffer, *buffer.init_file, stored.initial->data());
    if (buffer.init_element.empty()) continue;
    const std::string content = make_elements(
        buffer.type, element_formula(buffer.init_element, buffer.name), 0, buffer.elements());
    kernels_->device().upload(data_of(stored.initial->data()), content.data(), content.size());
  }
  const double started_s = now_s();
  execute(inputs, InitKernels::rerun, ExtraCheck::none);
  data.reference_s = now_s() - started_s;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (const auto& file = buffers[i].expected_file)
      upload_file(kernels_->device(), buffers[i], *file, working_->current(i));
  }
  Outcome outcome = keep_results(inputs);
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Buffer& buffer = buffers[i];
    if (!buffer.is_output() || working_->has_initial_values(i) || type_info(buffer.type).is_real())
      continue;
    const device::View view = view_of(buffer);
    kernels_->run("ks_poison", view.elements, data_of(working_->initial(i)), view,
                  data_of(inputs.buffers[i].expected.data()));
  }
  inputs.checksum = checksum(*kernels_, inputs);
  return outcome;
}

void Reference::run_changed(InputSet& changed, const InputSet& base, const Changes& changes,
                            InitKernels init_kernels, ExtraCheck check, std::uint64_t guard_seed) {
  changed = {};
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const Buffer& buffer = program().buffers[i];
    auto& initial = changed.buffers.emplace_back().initial = base.buffers[i].initial;
    const bool regenerate = init_kernels == InitKernels::rerun && buffer.init_kernel;
    if (initial && (regenerate || guard_seed != 0 || changes[i].kind != device::Change::keep))
      initial = changed_buffer(buffer, *initial, changes[i], regenerate, guard_seed);
  }
  execute(changed, init_kernels, check);
}

std::optional<InputSet> Reference::make_changed(const InputSet& base, const Changes& changes,
                                                ExtraCheck check) {
  InputSet inputs;
  run_changed(inputs, base, changes, InitKernels::rerun, check);
  for (std::size_t i = 0; i < changes.size(); ++i)
    inputs.buffers[i].set_tolerance(base.buffers[i].allowance);
  if (keep_results(inputs).status != Status::pass) return std::nullopt;
  inputs.checksum = checksum(*kernels_, inputs);
  return inputs;
}

bool Reference::skips(ExtraCheck check) const {
  return std::ranges::any_of(
      trial_->skipped, [&](ExtraCheck one) { return one == check || one >= ExtraCheck::all; });
}

std::uint64_t Reference::seed(ExtraCheck check, std::uint64_t number) const {
  return Random(trial_->seed, (number << 8U) | static_cast<std::uint64_t>(check)).next();
}

std::shared_ptr<Memory> Reference::changed_buffer(const Buffer& buffer, const Memory& base,
                                                  const device::Change& change, bool regenerate,
                                                  std::uint64_t guard_seed) {
  auto guarded = std::make_shared<Memory>(kernels_->device(), guarded_bytes(buffer));
  const device::View view = view_of(buffer);
  if (regenerate) {
    fill_initial(*kernels_, buffer, guarded->data(), trial_->seed);
  } else if (guard_seed == 0) {
    kernels_->device().copy(guarded->data(), base.data(), base.bytes());
  } else {
    fill_guards(*kernels_, buffer, guarded->data(), guard_seed);
    kernels_->run("ks_copy_elements", view.elements, data_of(guarded->data()), data_of(base.data()),
                  view);
  }
  if (change.kind != device::Change::keep)
    kernels_->run("ks_change", view.elements, data_of(guarded->data()), view, change);
  return guarded;
}

void Reference::execute(const InputSet& inputs, InitKernels init_kernels, ExtraCheck check) {
  const auto& buffers = program().buffers;
  Device& device = kernels_->device();
  report_phase({Phase::setup});
  working_->load(program(), *trial_, inputs);
  device.synchronize();
  // The reference may take this many times as long on other inputs as on the first.
  constexpr double kSlowerBy = 10;
  report_phase({Phase::reference, kSlowerBy * usual_s_, check});
  for (std::size_t i = 0; i < buffers.size() && init_kernels == InitKernels::rerun; ++i) {
    const auto& init = buffers[i].init_kernel;
    if (buffers[i].is_scratch() || !init) continue;
    working_->launch(*init);
    device.copy(working_->initial(i), working_->current(i), guarded_bytes(buffers[i]));
  }
  working_->set_variables();
  working_->initialise_scratch();
  if (program().calls(kCallable)) device.synchronize();
  try {
    working_->execute();
  } catch (const FailedLaunch& failure) {
    throw FailedLaunch(in_the_reference(failure.what()));
  } catch (const UnsupportedLaunch& refusal) {
    throw UnsupportedLaunch(in_the_reference(refusal.what()));
  }
  device.synchronize();
  report_phase({Phase::setup});
}

Outcome Reference::keep_results(InputSet& inputs) {
  const auto& buffers = program().buffers;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (!buffers[i].is_output()) continue;
    Memory& expected = inputs.buffers[i].expected;
    expected = Memory(kernels_->device(), guarded_bytes(buffers[i]));
    kernels_->device().copy(expected.data(), working_->current(i), expected.bytes());
  }
  return check_reference(*working_, inputs);
}

}  // namespace ksweep::worker
