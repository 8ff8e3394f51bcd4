#include "rank_worker/executor/input_set.hpp"

#include <cfloat>
#include <numbers>

#include "common/support/hash.hpp"
#include "common/support/random.hpp"
#include "rank_worker/executor/guarded_buffer.hpp"

namespace ksweep::worker {
namespace {

using device::Change;

constexpr std::int64_t kSmallShare = 64;

}  // namespace

std::uint64_t checksum(CheckKernels& kernels, const InputSet& inputs) {
  device::Report* const report = kernels.clear_reports(1);
  for (const InputSet::BufferData& stored : inputs.buffers) {
    if (!stored.initial) continue;
    for (const Memory* guarded : {&std::as_const(*stored.initial), &stored.expected}) {
      const std::int64_t words = static_cast<std::int64_t>(guarded->bytes()) / kWordBytes;
      if (words > 0) kernels.run("ks_checksum", words, report, guarded->data(), words);
    }
  }
  return kernels.read_reports().front().checksum;
}

std::vector<InputSet*> ProblemData::sets() {
  std::vector<InputSet*> all{&first};
  for (ExtraInputs* extra : {&other, &coarse, &last_term, &wide}) {
    for (InputSet& inputs : extra->sets) all.push_back(&inputs);
  }
  return all;
}

std::size_t ProblemData::bytes() {
  std::size_t sum = 0;
  for (const InputSet* inputs : sets()) {
    for (const InputSet::BufferData& stored : inputs->buffers) {
      if (!stored.initial) continue;
      sum += stored.expected.bytes() + stored.responses.bytes() +
             (stored.initial->bytes() / static_cast<std::size_t>(stored.initial.use_count()));
    }
  }
  return sum;
}

bool is_input(const Buffer& buffer) {
  return buffer.present && (buffer.role == Role::in || buffer.role == Role::inout) &&
         buffer.elements() > 0;
}

bool is_random(const Buffer& buffer) {
  return is_input(buffer) && buffer.init_range && (*buffer.init_range)[0] < (*buffer.init_range)[1];
}

bool is_supplied(const Buffer& buffer) {
  return is_input(buffer) &&
         (buffer.init_kernel || buffer.init_file || !buffer.init_element.empty());
}

bool is_small(const Buffer& buffer, const Program& program) {
  return std::ranges::any_of(program.buffers, [&](const Buffer& other) {
    return is_input(other) && other.elements() > kSmallShare * buffer.elements();
  });
}

Change change_of(Change::Kind kind, const Buffer& buffer, std::uint64_t seed) {
  const std::array whole{type_info(buffer.type).lowest, type_info(buffer.type).highest};
  const bool any_value = is_supplied(buffer) && kind != Change::redraw;
  const auto [low, high] = any_value ? whole : buffer.init_range.value_or(whole);
  Change change{};
  change.kind = kind;
  change.seed = Random(seed, hash_bytes(buffer.name)).next();
  change.low = low;
  change.high = high;
  change.spare_whole = is_supplied(buffer) ? 1 : 0;
  return change;
}

Changes redrawn(const Program& program, std::uint64_t seed, KeepInputs kept, double share) {
  Changes changes(program.buffers.size());
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const Buffer& buffer = program.buffers[i];
    const bool kept_if_small =
        kept == KeepInputs::small_inputs ||
        (kept == KeepInputs::small_integers && !type_info(buffer.type).is_real());
    if (!is_random(buffer) || (kept_if_small && is_small(buffer, program))) continue;
    changes[i] = change_of(Change::redraw, buffer, seed);
    changes[i].amount = share;
  }
  return changes;
}

double perturbation_step(const Program& program) {
  double step = 256 * DBL_EPSILON;
  for (const Buffer& buffer : program.buffers) {
    if (is_input(buffer)) step = std::max(step, 4 * type_info(buffer.type).epsilon);
    if (!buffer.is_output()) continue;
    const ToleranceRule& rule = buffer.tolerance;
    const double summing = std::min<double>(type_info(rule.accumulate).epsilon, FLT_EPSILON);
    step = std::max({step, 256 * summing, 8 * rule.precision});
  }
  return step;
}

Changes perturbed(const Program& program, std::uint64_t seed, double step) {
  Changes changes(program.buffers.size());
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const Buffer& buffer = program.buffers[i];
    if (!type_info(buffer.type).is_real() || (!is_random(buffer) && !is_supplied(buffer))) continue;
    Change& change = changes[i] = change_of(Change::perturb, buffer, seed);
    change.amount = std::max(std::numbers::sqrt3 * step, 2 * type_info(buffer.type).epsilon);
    // A shift of all elements shows terms of one sign, whose separate moves would average out.
    change.shift = std::numbers::sqrt3 * step *
                   ((static_cast<double>(Random::mix(change.seed)) * 0x1p-64) - 0.5);
  }
  return changes;
}

}  // namespace ksweep::worker
