#include "rank_worker/executor/extra_checks.hpp"

#include <bit>

namespace ksweep::worker {
namespace {

using device::Change;
using device::Element;

/// The numbers of perturbed and of redrawn probes after each round. Most kernels need only the
/// first few rounds.
struct ProbeCounts {
  std::uint64_t perturbed;
  std::uint64_t redrawn;
};
constexpr auto kRounds = std::to_array<ProbeCounts>(
    {{0, 0}, {2, 0}, {4, 0}, {8, 0}, {8, 4}, {16, 4}, {32, 4}, {32, 32}});
/// Once this many rounds are done, an error that no probe could excuse ends the probing.
constexpr std::size_t kRoundsForGrossErrors = 3;

constexpr double kComfortableRatio = 0.5;
/// A perturbation moves a sum of random terms by up to this many steps of their size.
constexpr double kStepsMoved = 3;
/// An element's scale is at most this many times the output's largest value, so that a jump of the
/// reference does not excuse everything. Few elements may all have cancelled, and have no limit.
constexpr double kMostScale = 64;
constexpr std::int64_t kFewElements = 16;
constexpr std::int64_t kSamples = 4096;
constexpr std::uint64_t kTieProbes = 32;

bool changes_nothing(const Changes& changes) {
  return std::ranges::count(changes, Change::keep, &Change::kind) == std::ssize(changes);
}

bool is_probed(const InputSet::BufferData& stored) {
  return stored.expected.data() != nullptr && stored.allowance.of_scale > 0;
}

/// Unlike `quantile`, this does not interpolate, which would widen the tolerance of small outputs.
double lower_quantile(const std::vector<double>& sorted, double share) {
  return sorted[static_cast<std::size_t>(share * static_cast<double>(sorted.size() - 1))];
}

/// The sorted magnitudes of a sample of the elements. Constants such as masks count only if there
/// is nothing else, and zeros and rounding noise never count.
std::vector<double> typical_sizes(CheckKernels& kernels, const device::Comparison& output) {
  if (output.view.elements == 0) return {};
  std::vector<double> moving;
  std::vector<double> constant;
  for (const Element& element :
       kernels.sample(output, 0, std::min<std::int64_t>(output.view.elements, kSamples))) {
    if (element.size == 0 || element.is_noise != 0) continue;
    (element.scale + element.reach > 0 ? moving : constant).push_back(element.size);
  }
  std::vector<double>& sizes = moving.empty() ? constant : moving;
  std::ranges::sort(sizes);
  return std::move(sizes);
}

/// Leaves out large sizes that are nearly equal and lie far above the others, as a mask of -1e9
/// gives. They say nothing about the error of the others.
std::vector<double> without_mask(std::vector<double> sizes) {
  constexpr double kLeastMask = 1000;
  constexpr double kNear = 0.9;
  constexpr double kGap = 16;
  std::ranges::sort(sizes);
  while (!sizes.empty() && sizes.back() >= kLeastMask) {
    const auto mask = std::ranges::lower_bound(sizes, kNear * sizes.back());
    if (mask == sizes.begin() || kGap * *std::prev(mask) > *mask) break;
    sizes.erase(mask, sizes.end());
  }
  return sizes;
}

class ToleranceProber {
 public:
  ToleranceProber(Reference& reference, const WorkingBuffers& working, InputSet& inputs)
      : reference_(&reference), working_(&working), inputs_(&inputs) {}

  [[nodiscard]] bool could_help(const Reports& reports) const {
    if (inputs_->probe_rounds + 1 == kRounds.size()) return false;
    bool near_or_over = false;
    for (std::size_t i = 0; i < reports.size(); ++i) {
      if (!is_probed(inputs_->buffers[i]) || error_ratio(reports[i]) <= kComfortableRatio) continue;
      if (inputs_->probe_rounds >= kRoundsForGrossErrors && is_beyond_any_tolerance(i, reports[i]))
        return false;
      near_or_over = true;
    }
    return near_or_over;
  }

  void run_round() {
    for_each_output([&](std::size_t i) { inputs_->buffers[i].last_report = {}; });
    if (reference_->skips(ExtraCheck::probes)) {
      inputs_->probe_rounds = kRounds.size() - 1;
      for_each_output([&](std::size_t i) { use_one_scale(i); });
      return;
    }
    if (inputs_->probe_rounds == 0) for_each_output([&](std::size_t i) { start(i); });
    const ProbeCounts& done = kRounds.at(inputs_->probe_rounds);
    const ProbeCounts& goal = kRounds.at(inputs_->probe_rounds + 1);
    const Program& program = reference_->program();
    for (std::uint64_t n = done.perturbed; n < goal.perturbed; ++n) {
      const std::uint64_t seed = reference_->seed(ExtraCheck::probes, 2 * n);
      probe(perturbed(program, seed, perturbation_step(program)), false);
    }
    for (std::uint64_t n = done.redrawn; n < goal.redrawn; ++n)
      probe(distant_inputs(reference_->seed(ExtraCheck::probes, (2 * n) + 1)), true);
    if (++inputs_->probe_rounds + 1 == kRounds.size())
      for_each_output([&](std::size_t i) { finish(i); });
  }

 private:
  void for_each_output(const std::function<void(std::size_t)>& visit) const {
    for (std::size_t i = 0; i < inputs_->buffers.size(); ++i) {
      if (is_probed(inputs_->buffers[i])) visit(i);
    }
  }

  [[nodiscard]] bool is_beyond_any_tolerance(std::size_t index,
                                             const device::Report& report) const {
    const device::Allowance& allow = inputs_->buffers[index].allowance;
    const double factors = allow.relative + (2 * allow.of_size) + allow.of_scale;
    const auto error = std::bit_cast<double>(report.max_error);
    const double most_scale = std::max(allow.most_scale, cancelled_scale(index));
    return std::isfinite(error) && error > allow.absolute + allow.near_zero +
                                               (factors * most_scale) +
                                               (allow.of_reach * allow.most_reach);
  }

  /// The scale of an output that shows nothing of its terms. It assumes terms like default inputs.
  [[nodiscard]] double cancelled_scale(std::size_t index) const {
    return std::sqrt(reference_->program().buffers[index].tolerance.reduction) / 16;
  }

  [[nodiscard]] std::vector<double> sizes_of(std::size_t index) const {
    return typical_sizes(reference_->kernels(), comparison_of(*working_, *inputs_, index));
  }

  void start(std::size_t index) {
    InputSet::BufferData& stored = inputs_->buffers[index];
    const std::int64_t elements = reference_->program().buffers[index].elements();
    Device& device = reference_->kernels().device();
    stored.responses =
        Memory(device, static_cast<std::size_t>(elements + 1) * sizeof(device::Response));
    device.zero(stored.responses.data(), stored.responses.bytes());
    device::Allowance& allow = stored.allowance;
    allow.step = kStepsMoved * perturbation_step(reference_->program());
    allow.most_scale = elements < kFewElements ? INFINITY : kMostScale * stored.largest;
    const std::vector<double> sizes = sizes_of(index);
    // The error of a fast function follows values of about 1, not the largest of a wide range.
    allow.most_reach = std::max(sizes.empty() ? 0 : 8 * lower_quantile(sizes, 0.5), 0.25);
  }

  void finish(std::size_t index) {
    device::Allowance& allow = inputs_->buffers[index].allowance;
    const std::vector<double> sizes = sizes_of(index);
    allow.unknown_scale = sizes.empty() ? cancelled_scale(index) : 4 * lower_quantile(sizes, 0.1);
    allow.typical_size = sizes.empty() ? 0 : lower_quantile(sizes, 0.5);
    if (std::ranges::any_of(reference_->program().buffers, is_supplied))
      allow.least_reach = allow.unknown_scale;
  }

  void use_one_scale(std::size_t index) {
    const std::vector<double> sizes = without_mask(sizes_of(index));
    const bool few = std::ssize(sizes) < kFewElements;
    inputs_->buffers[index].allowance.least_scale =
        std::max(sizes.empty() ? 0 : lower_quantile(sizes, 0.9), few ? cancelled_scale(index) : 0);
  }

  /// Random inputs are drawn again, and supplied ones are scaled down.
  [[nodiscard]] Changes distant_inputs(std::uint64_t seed) const {
    const Program& program = reference_->program();
    Changes changes = redrawn(program, seed, KeepInputs::nothing);
    for (std::size_t i = 0; i < changes.size(); ++i) {
      const Buffer& buffer = program.buffers[i];
      if (is_supplied(buffer) && !is_random(buffer) && type_info(buffer.type).is_real())
        changes[i] = change_of(Change::shrink, buffer, seed);
    }
    return changes;
  }

  void probe(const Changes& changes, bool far) {
    if (changes_nothing(changes)) return;
    InputSet changed;
    reference_->run_changed(changed, *inputs_, changes,
                            far ? InitKernels::rerun : InitKernels::skip, ExtraCheck::probes);
    for_each_output([&](std::size_t i) {
      inputs_->buffers[i].has_reach |= far;
      const device::Comparison output = comparison_of(reference_->working(), *inputs_, i);
      const device::Comparison on_probe = comparison_of(reference_->working(), changed, i);
      reference_->kernels().run("ks_record_probe", output.view.elements, output, on_probe.initial,
                                far ? 1 : 0);
    });
  }

  Reference* reference_;
  const WorkingBuffers* working_;
  InputSet* inputs_;
};

/// How many elements of each output differ at all once that share of the inputs is drawn again.
Reports moved_elements(Reference& reference, InputSet& inputs, double share) {
  const Changes changes = redrawn(reference.program(), reference.seed(ExtraCheck::probes, 1),
                                  KeepInputs::small_inputs, share);
  InputSet changed;
  reference.run_changed(changed, inputs, changes, InitKernels::rerun, ExtraCheck::probes);
  CheckKernels& kernels = reference.kernels();
  device::Report* const reports = kernels.clear_reports(changes.size());
  for (std::size_t i = 0; i < changes.size(); ++i) {
    if (!reference.program().buffers[i].is_output()) continue;
    device::Comparison output = comparison_of(reference.working(), inputs, i);
    output.allowance = {};
    kernels.run("ks_compare", output.view.elements, reports + i, output);
  }
  return kernels.read_reports();
}

}  // namespace

Reports compare_with_probes(Reference& reference, const WorkingBuffers& working, InputSet& inputs,
                            bool also_stray_writes) {
  ToleranceProber prober(reference, working, inputs);
  while (true) {
    Reports reports = compare(working, inputs, also_stray_writes);
    if (!prober.could_help(reports)) return reports;
    prober.run_round();
  }
}

void excuse_ties(Reference& reference, const WorkingBuffers& working, const InputSet& inputs,
                 TieDistance distance) {
  const Program& program = reference.program();
  const bool loosely = distance == TieDistance::summing;
  for (std::uint64_t n = 0; n < kTieProbes && !reference.skips(ExtraCheck::probes); ++n) {
    const Reports reports = compare(working, inputs, false);
    const auto has_nan = [](const device::Report& report) { return report.not_a_number > 0; };
    if (outputs_match(reports) || std::ranges::any_of(reports, has_nan)) return;
    const std::uint64_t seed = reference.seed(ExtraCheck::probes, 2 * n);
    Changes changes =
        perturbed(program, seed, loosely && n % 2 == 1 ? perturbation_step(program) : 0);
    for (std::size_t i = 0; i < changes.size(); ++i) {
      const Buffer& buffer = program.buffers[i];
      if (loosely && is_random(buffer) && !is_supplied(buffer) && !type_info(buffer.type).is_real())
        changes[i] = change_of(Change::perturb, buffer, seed);
    }
    if (changes_nothing(changes)) return;
    InputSet changed;
    reference.run_changed(changed, inputs, changes, InitKernels::skip, ExtraCheck::probes);
    for (std::size_t i = 0; i < changes.size(); ++i) {
      const Buffer& buffer = program.buffers[i];
      if (!buffer.is_output() || (!loosely && type_info(buffer.type).is_real())) continue;
      const device::Comparison output = comparison_of(working, inputs, i);
      const void* const nearby = comparison_of(reference.working(), inputs, i).got;
      reference.kernels().run("ks_excuse", output.view.elements, output, nearby);
    }
  }
}

void measure_reductions(Reference& reference, InputSet& inputs) {
  constexpr double kShare = 1.0 / 64;
  constexpr double kFewestMoved = 256;
  constexpr double kNearlyAll = 0.95;
  const auto& buffers = reference.program().buffers;
  const auto wants = [](const Buffer& b) { return b.is_output() && b.tolerance.measure_reduction; };
  if (reference.skips(ExtraCheck::probes) || std::ranges::none_of(buffers, wants)) return;
  const Reports by_all = moved_elements(reference, inputs, 1);
  const Reports by_some = moved_elements(reference, inputs, kShare);
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const auto movable = static_cast<double>(by_all[i].wrong);
    if (!wants(buffers[i]) || movable < kFewestMoved) continue;
    // An element of n terms stays as it is with the probability (1 - share)^n.
    const double moved = std::min(static_cast<double>(by_some[i].wrong) / movable, kNearlyAll);
    const double terms = std::log1p(-moved) / std::log1p(-kShare);
    ToleranceRule rule = buffers[i].tolerance;
    rule.reduction = moved < kNearlyAll ? terms + 2 : std::max(terms, rule.reduction);
    inputs.buffers[i].set_tolerance(tolerance_of(buffers[i].type, rule));
  }
}

}  // namespace ksweep::worker
