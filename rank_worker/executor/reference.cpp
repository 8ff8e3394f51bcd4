#include "rank_worker/executor/reference.hpp"

#include <algorithm>

#include "common/family/elements.hpp"
#include "common/support/clock.hpp"
#include "common/support/random.hpp"
#include "rank_worker/executor/check.hpp"
#include "rank_worker/executor/guarded_buffer.hpp"

namespace ksweep::worker {
namespace {

/// Other inputs may take the reference longer than the first did.
constexpr double kSlowerBy = 10;

}  // namespace

Outcome Reference::make_first(ProblemData& data, const Modules& modules) {
  const auto& buffers = program().buffers;
  InputSet& inputs = data.first;
  for (const Buffer& buffer : buffers) {
    InputSet::Images& images = inputs.buffers.emplace_back();
    if (!buffer.present || buffer.is_scratch()) continue;
    set_tolerance(images.allowance, tolerance_of(buffer.type, buffer.tolerance));
    images.initial = std::make_shared<Memory>(support_->device(), guarded_bytes(buffer));
    make_initial_image(*support_, buffer, images.initial->data(), job_->seed);
    if (!buffer.init_file && buffer.init_element.empty()) continue;
    const std::string content =
        buffer.init_file
            ? modules.data(job_->binaries[*buffer.init_file])
            : make_elements(buffer.type, element_formula(buffer.init_element, buffer.name), 0,
                            buffer.elements());
    support_->device().upload(data_of(images.initial->data()), content.data(), content.size());
  }
  const double started_s = now_s();
  execute(inputs, InitKernels::rerun, ExtraCheck::none);
  data.reference_s = now_s() - started_s;
  Outcome outcome = keep_results(inputs);
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Buffer& buffer = buffers[i];
    if (!buffer.is_output() || stage_->has_initial_values(i) || type_info(buffer.type).is_real())
      continue;
    const device::View view = view_of(buffer);
    support_->run("ks_poison", view.elements, data_of(stage_->initial(i)), view,
                  data_of(inputs.buffers[i].expected.data()));
  }
  inputs.checksum = checksum(*support_, inputs);
  return outcome;
}

void Reference::run_changed(InputSet& changed, const InputSet& base, const Changes& changes,
                            InitKernels init_kernels, ExtraCheck check, std::uint64_t guard_seed) {
  changed = {};
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const Buffer& buffer = program().buffers[i];
    auto& initial = changed.buffers.emplace_back().initial = base.buffers[i].initial;
    const bool afresh = init_kernels == InitKernels::rerun && buffer.init_kernel;
    if (initial && (afresh || guard_seed != 0 || changes[i].kind != device::Change::keep))
      initial = changed_image(buffer, *initial, changes[i], afresh, guard_seed);
  }
  execute(changed, init_kernels, check);
}

std::optional<InputSet> Reference::make_changed(const InputSet& base, const Changes& changes,
                                                ExtraCheck check) {
  InputSet inputs;
  run_changed(inputs, base, changes, InitKernels::rerun, check);
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const device::Allowance& from = base.buffers[i].allowance;
    set_tolerance(inputs.buffers[i].allowance,
                  {from.absolute, from.relative, from.of_size, from.of_scale, from.of_reach,
                   from.near_zero, from.scale_of_size, from.in_place});
  }
  if (keep_results(inputs).status != Status::pass) return std::nullopt;
  inputs.checksum = checksum(*support_, inputs);
  return inputs;
}

bool Reference::skips(ExtraCheck check) const {
  return std::ranges::any_of(
      job_->skipped, [&](ExtraCheck one) { return one == check || one == ExtraCheck::all; });
}

std::uint64_t Reference::seed(ExtraCheck check, std::uint64_t number) const {
  return Random(job_->seed, (number << 8U) | static_cast<std::uint64_t>(check)).next();
}

std::shared_ptr<Memory> Reference::changed_image(const Buffer& buffer, const Memory& base,
                                                 const device::Change& change, bool afresh,
                                                 std::uint64_t guard_seed) {
  auto image = std::make_shared<Memory>(support_->device(), guarded_bytes(buffer));
  const device::View view = view_of(buffer);
  if (afresh) {
    make_initial_image(*support_, buffer, image->data(), job_->seed);
  } else if (guard_seed == 0) {
    support_->device().copy(image->data(), base.data(), base.bytes());
  } else {
    fill_guards(*support_, buffer, image->data(), guard_seed);
    support_->run("ks_copy_elements", view.elements, data_of(image->data()), data_of(base.data()),
                  view);
  }
  if (change.kind != device::Change::keep)
    support_->run("ks_change", view.elements, data_of(image->data()), view, change);
  return image;
}

void Reference::execute(const InputSet& inputs, InitKernels init_kernels, ExtraCheck check) {
  const auto& buffers = program().buffers;
  Device& device = support_->device();
  announce({Phase::setup});
  stage_->set(program(), *job_, inputs);
  device.synchronize();
  announce({Phase::reference, kSlowerBy * usual_s_, check});
  for (std::size_t i = 0; i < buffers.size() && init_kernels == InitKernels::rerun; ++i) {
    const auto& init = buffers[i].init_kernel;
    if (buffers[i].is_scratch() || !init) continue;
    stage_->launch(*init);
    device.copy(stage_->initial(i), stage_->live(i), guarded_bytes(buffers[i]));
  }
  stage_->set_variables();
  stage_->initialise_scratch();
  stage_->execute();
  device.synchronize();
  announce({Phase::setup});
}

Outcome Reference::keep_results(InputSet& inputs) {
  const auto& buffers = program().buffers;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (!buffers[i].is_output()) continue;
    Memory& expected = inputs.buffers[i].expected;
    expected = Memory(support_->device(), guarded_bytes(buffers[i]));
    support_->device().copy(expected.data(), stage_->live(i), expected.bytes());
  }
  return judge_reference(*support_, *stage_, inputs);
}

}  // namespace ksweep::worker
