#include "rank_worker/executor/dropped_terms.hpp"

#include <algorithm>
#include <cfloat>
#include <numeric>

#include "rank_worker/executor/check.hpp"
#include "rank_worker/executor/guarded_buffer.hpp"

namespace ksweep::worker {
namespace {

using device::Change;

constexpr ExtraCheck kDroppedTermsCheck = ExtraCheck::dropped_terms;
/// In a sum of up to this many terms in 32 bits, the ordinary tolerance shows a single one.
constexpr double kShortSum = 1024;
/// Dropped terms may cancel. With few sums, that must not happen in all of them.
constexpr double kLongSum = 4096;
constexpr std::int64_t kFewSums = 1024;
constexpr std::uint64_t kDrawsForFewSums = 4;
constexpr std::size_t kBuffersSearched = 3;
constexpr std::uint64_t kTermTieProbes = 16;

bool takes_coarse_values(const Buffer& buffer) {
  return is_drawn(buffer) && !is_given(buffer) && type_info(buffer.type).is_real();
}

bool may_hide_a_term(const Buffer& buffer) {
  const ToleranceRule& rule = buffer.tolerance;
  if (!buffer.is_output() || !type_info(buffer.type).is_real() || rule.absolute || rule.relative)
    return false;
  return rule.reduction > kShortSum || rule.precision > 0;
}

/// About eight values strictly inside the buffer's range. The rest of a window gets the one of
/// them, or 0, that is nearest to 0.
Change coarse_change(const Buffer& buffer, std::uint64_t seed) {
  Change change = change_of(Change::coarse, buffer, seed);
  const bool spans_zero = change.low <= 0 && change.high >= 0;
  change.amount = std::exp2(std::floor(std::log2((change.high / 8) - (change.low / 8))));
  change.low = std::floor(change.low / change.amount) + 1;
  change.high = std::ceil(change.high / change.amount) - 1;
  change.shift = spans_zero ? 0 : change.amount * (change.low > 0 ? change.low : change.high);
  change.end = buffer.elements();
  return change;
}

Changes coarse_changes(const Reference& reference, std::uint64_t draw) {
  const auto& buffers = reference.program().buffers;
  Changes changes(buffers.size());
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (takes_coarse_values(buffers[i]))
      changes[i] = coarse_change(buffers[i], reference.seed(kDroppedTermsCheck, draw));
  }
  return changes;
}

/// The buffers with coarse values, the largest first.
std::vector<std::size_t> coarse_buffers(const Program& program) {
  std::vector<std::size_t> indices(program.buffers.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::erase_if(indices, [&](std::size_t i) { return !takes_coarse_values(program.buffers[i]); });
  std::ranges::sort(indices, {},
                    [&](std::size_t i) { return std::pair(-program.buffers[i].elements(), i); });
  return indices;
}

/// The last element of the largest input takes the value furthest from the rest of it.
Changes last_term_changes(const Reference& reference, std::size_t input) {
  Changes changes = coarse_changes(reference, 0);
  Change& change = changes[input];
  change.low = change.high =
      std::abs(change.high) >= std::abs(change.low) ? change.high : change.low;
  change.begin = change.end - 1;
  return changes;
}

double summing_epsilon(const Buffer& output) {
  return std::min<double>(type_info(output.tolerance.accumulate).epsilon, FLT_EPSILON);
}

/// Differences within this are not worth a search. `least_term` is the smallest product of inputs.
Tolerance lead_tolerance(const Buffer& output, double rms, double least_term) {
  if (!may_hide_a_term(output)) return {DBL_MAX};
  const ToleranceRule& rule = output.tolerance;
  const double share =
      std::max(1 / (8 * std::max(rule.reduction, kShortSum)), 4 * summing_epsilon(output));
  const double rounded = std::min(least_term / 2, 8 * rule.precision * rms);
  return {type_info(output.type).smallest + (share * rms) + rounded,
          share + (2 * type_info(output.type).epsilon)};
}

void set_lead_tolerances(const Program& program, const Changes& changes, InputSet& inputs) {
  const std::vector<std::size_t> coarse = coarse_buffers(program);
  const double least_term =
      changes[coarse[0]].amount * changes[coarse[coarse.size() > 1 ? 1 : 0]].amount;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    InputSet::Images& images = inputs.buffers[i];
    set_tolerance(images.allowance, lead_tolerance(program.buffers[i], images.rms, least_term));
  }
}

/// The element that is furthest over its tolerance.
struct Lead {
  std::size_t output;
  std::int64_t index;
  double ratio;
  device::Element element;
};

/// Nothing if all are within that ratio, or the kernel has divided by one of the zeros.
std::optional<Lead> find_lead(CheckKernels& support, const WorkingBuffers& stage,
                              const InputSet& inputs, double least_ratio) {
  const Reports reports = compare(support, stage, inputs, false);
  const auto worst = std::ranges::max_element(reports, {}, error_ratio);
  if (error_ratio(*worst) <= least_ratio) return std::nullopt;
  Lead lead{static_cast<std::size_t>(worst - reports.begin()),
            worst_index(*worst),
            error_ratio(*worst),
            {}};
  lead.element = support.sample(comparison_of(stage, inputs, lead.output), lead.index, 1).front();
  if (!std::isfinite(lead.element.got - lead.element.expected)) return std::nullopt;
  return lead;
}

/// One element of an output, from the kernel and from the reference.
struct Values {
  double kernel = 0;
  double reference = 0;

  [[nodiscard]] double difference() const { return kernel - reference; }
};

/// Looks for the element of one input that is to blame for one element of an output.
class TermSearch {
 public:
  TermSearch(Reference& reference, const WorkingBuffers& stage, const RunKernel& run_kernel,
             const InputSet& first, std::size_t output, std::int64_t index)
      : reference_(&reference),
        stage_(&stage),
        run_kernel_(&run_kernel),
        first_(&first),
        output_(output),
        index_(index) {}

  /// `lead` is the element with all of the input coarse, and `rms` is that of the whole output.
  std::optional<std::string> in_input(Changes changes, std::size_t input, Values lead, double rms) {
    changes_ = std::move(changes);
    input_ = input;
    std::int64_t begin = 0;
    std::int64_t end = changes_[input].end;
    const Values base = with_window(0, 0);
    // The reference and the kernel may treat an input without any variation differently.
    if (!(std::abs(base.difference()) <= 4 * std::abs(lead.difference()))) return std::nullopt;
    const auto mismatch = [&](const Values& v) {
      return std::abs(v.difference() - base.difference());
    };
    Values single = lead;
    while (end - begin > 1) {
      const std::int64_t middle = begin + ((end - begin) / 2);
      const Values lower = with_window(begin, middle);
      const Values upper = with_window(middle, end);
      const bool in_lower = mismatch(lower) > mismatch(upper);
      single = in_lower ? lower : upper;
      (in_lower ? end : begin) = middle;
      if (!std::isfinite(mismatch(single)) || mismatch(single) == 0) return std::nullopt;
    }
    return verdict(begin, base, single, std::abs(lead.reference) + rms);
  }

  /// For `last_term_changes`. `base` is the set in which no element stands out.
  std::optional<std::string> at_last(Changes changes, std::size_t input, Values single,
                                     const InputSet& base) {
    changes_ = std::move(changes);
    input_ = input;
    (*run_kernel_)(base);
    const device::Element without =
        reference_->support().sample(comparison_of(*stage_, base, output_), index_, 1).front();
    if (!(std::abs(without.got - without.expected) <= 4 * std::abs(single.difference())))
      return std::nullopt;
    return verdict(changes_[input].begin, {without.got, without.expected}, single,
                   first_->buffers[output_].rms);
  }

 private:
  /// `single` has only the element `index` of the input set, and `dense_size` is the output's size
  /// when all are.
  std::optional<std::string> verdict(std::int64_t index, Values base, Values single,
                                     double dense_size) {
    const double mismatch = std::abs(single.difference() - base.difference());
    if (!is_plainly_wrong(base, single, dense_size) || is_tie(0, 0, mismatch / 2) ||
        is_tie(index, index + 1, mismatch / 2) || has_ties_elsewhere(mismatch, dense_size))
      return std::nullopt;
    return describe(index, base, single);
  }

  /// A tie in another input may choose among the elements of this one. With one element set, few
  /// choices would show; with all set, any does.
  bool has_ties_elsewhere(double mismatch, double dense_size) {
    const Program& program = reference_->program();
    const device::Allowance& allow = first_->buffers[output_].allowance;
    double share = allow.relative + allow.of_size + allow.of_scale;
    for (const std::size_t i : coarse_buffers(program))
      share = std::max(share, 4 * type_info(program.buffers[i].type).epsilon);
    const Changes own = std::exchange(changes_, coarse_changes(*reference_, 0));
    const bool tie = is_tie(0, program.buffers[input_].elements(),
                            std::max(mismatch / 2, 2 * (allow.absolute + (share * dense_size))));
    changes_ = own;
    return tie;
  }

  void run_reference(InputSet& inputs, std::int64_t begin, std::int64_t end) {
    changes_[input_].begin = begin;
    changes_[input_].end = end;
    reference_->run_changed(inputs, *first_, changes_, InitKernels::rerun, kDroppedTermsCheck);
  }

  [[nodiscard]] device::Element element_on(const WorkingBuffers& stage) const {
    return reference_->support().sample(comparison_of(stage, *first_, output_), index_, 1).front();
  }

  Values with_window(std::int64_t begin, std::int64_t end) {
    InputSet inputs;
    run_reference(inputs, begin, end);
    (*run_kernel_)(inputs);
    return {element_on(*stage_).got, element_on(reference_->stage()).got};
  }

  /// Whether no rounding explains how the kernel's result moves from `base` to `single`.
  [[nodiscard]] bool is_plainly_wrong(Values base, Values single, double dense_size) const {
    const Buffer& output = reference_->program().buffers[output_];
    const device::Allowance& allow = first_->buffers[output_].allowance;
    const double effect = single.reference - base.reference;
    const double got = single.kernel - base.kernel;
    const double base_size = std::abs(base.reference);
    const double rounding = std::max(
        {type_info(output.type).epsilon / 2, summing_epsilon(output), output.tolerance.precision});
    // A kernel that does not move at all ignores the element, unless a large sum absorbs it.
    if (got == 0 && base_size >= dense_size / 8 &&
        std::abs(effect) > 8 * rounding * std::max(base_size, dense_size))
      return true;
    // Among equal values other than 0, right kernels may lose much to cancellation.
    if (changes_[input_].shift != 0) return false;
    const double size = std::max(std::abs(effect), std::abs(got));
    const double of_base = allow.relative + allow.of_size + allow.of_scale;
    const ToleranceRule& rule = output.tolerance;
    const double of_dense =
        std::max(4 * summing_epsilon(output), rule.precision_is_named ? rule.precision : 0);
    return std::abs(got - effect) > std::max({size / 16, 8 * rounding * size,
                                              (2 * of_base * base_size) + (of_dense * dense_size),
                                              4 * type_info(output.type).smallest});
  }

  /// Whether the slightest change of the inputs moves the reference by `jump`.
  bool is_tie(std::int64_t begin, std::int64_t end, double jump) {
    InputSet inputs;
    run_reference(inputs, begin, end);
    const double value = element_on(reference_->stage()).got;
    for (std::uint64_t n = 0; n < kTermTieProbes; ++n) {
      Changes slight = perturbed(reference_->program(), reference_->seed(ExtraCheck::probes, n), 0);
      slight[input_].at_zero = 0x1p-20 * changes_[input_].amount;
      InputSet nearby;
      reference_->run_changed(nearby, inputs, slight, InitKernels::skip, kDroppedTermsCheck);
      if (!(std::abs(element_on(reference_->stage()).got - value) < jump)) return true;
    }
    return false;
  }

  [[nodiscard]] std::string describe(std::int64_t index, Values base, Values single) const {
    const Buffer& input = reference_->program().buffers[input_];
    const Buffer& output = reference_->program().buffers[output_];
    return fmt::format(
        "a term is dropped or wrong: with the rest of {} at {}, setting {} changes {} by {:.6g}, "
        "expected {:.6g}",
        input.name, changes_[input_].shift, element_name(input, offset_of(input, index)),
        element_name(output, offset_of(output, index_)), single.kernel - base.kernel,
        single.reference - base.reference);
  }

  Reference* reference_;
  const WorkingBuffers* stage_;
  const RunKernel* run_kernel_;
  const InputSet* first_;
  std::size_t output_;
  std::int64_t index_;
  Changes changes_;
  std::size_t input_ = 0;
};

}  // namespace

void make_last_term_inputs(Reference& reference, ProblemData& data) {
  const Program& program = reference.program();
  const std::vector<std::size_t> coarse = coarse_buffers(program);
  const auto may_hide_it = [](const Buffer& buffer) {
    const ToleranceRule& rule = buffer.tolerance;
    return may_hide_a_term(buffer) && (rule.reduction >= kLongSum || rule.precision > 0);
  };
  if (coarse.empty() || std::ranges::none_of(program.buffers, may_hide_it)) return;
  Changes changes = last_term_changes(reference, coarse[0]);
  auto single = reference.make_changed(data.first, changes, kDroppedTermsCheck);
  changes[coarse[0]].end = 0;
  auto base =
      single ? reference.make_changed(data.first, changes, kDroppedTermsCheck) : std::nullopt;
  // The reference may divide by these zeros. The other coarse sets then have to do.
  if (!single || !base) return;
  set_lead_tolerances(program, changes, *single);
  data.last_term.sets.push_back(std::move(*single));
  data.last_term.sets.push_back(std::move(*base));
}

std::optional<std::string> find_wrong_last_term(Reference& reference, const WorkingBuffers& stage,
                                                const RunKernel& run_kernel,
                                                const ProblemData& data) {
  const InputSet& single = data.last_term.sets.front();
  run_kernel(single);
  const auto lead = find_lead(reference.support(), stage, single, 1);
  if (!lead) return std::nullopt;
  const std::size_t input = coarse_buffers(reference.program()).front();
  return TermSearch(reference, stage, run_kernel, data.first, lead->output, lead->index)
      .at_last(last_term_changes(reference, input), input,
               {lead->element.got, lead->element.expected}, data.last_term.sets.back());
}

void make_coarse_inputs(Reference& reference, ProblemData& data) {
  const auto& buffers = reference.program().buffers;
  const std::vector<std::size_t> coarse = coarse_buffers(reference.program());
  if (coarse.empty() || std::ranges::none_of(buffers, may_hide_a_term)) return;
  const bool few_long_sums = std::ranges::any_of(buffers, [](const Buffer& buffer) {
    return may_hide_a_term(buffer) && buffer.tolerance.reduction > kLongSum &&
           buffer.elements() <= kFewSums;
  });
  for (std::uint64_t draw = 0; draw < (few_long_sums ? kDrawsForFewSums : 1); ++draw) {
    const Changes changes = coarse_changes(reference, draw);
    auto inputs = reference.make_changed(data.first, changes, kDroppedTermsCheck);
    if (!inputs) {
      if (draw == 0)
        data.coarse.note = "not checked for dropped terms: the reference fails on coarse inputs";
      return;
    }
    set_lead_tolerances(reference.program(), changes, *inputs);
    data.coarse.sets.push_back(std::move(*inputs));
  }
}

std::optional<std::string> find_wrong_term(Reference& reference, const WorkingBuffers& stage,
                                           const RunKernel& run_kernel, ProblemData& data) {
  std::vector<std::size_t> searched = coarse_buffers(reference.program());
  searched.resize(std::min(searched.size(), kBuffersSearched));
  double& known_noise = data.coarse_noise[reference.job().family];
  double noise = known_noise;
  for (std::size_t draw = 0; draw < data.coarse.sets.size(); ++draw) {
    const InputSet& inputs = data.coarse.sets[draw];
    run_kernel(inputs);
    // Most configs of a kernel have about the same rounding errors, and one search does for all.
    const auto lead = find_lead(reference.support(), stage, inputs, std::max(1.0, 2 * known_noise));
    if (!lead) continue;
    TermSearch search(reference, stage, run_kernel, data.first, lead->output, lead->index);
    for (const std::size_t input : searched) {
      if (auto finding = search.in_input(coarse_changes(reference, draw), input,
                                         {lead->element.got, lead->element.expected},
                                         inputs.buffers[lead->output].rms))
        return finding;
    }
    noise = std::max(noise, lead->ratio);
  }
  known_noise = noise;
  return std::nullopt;
}

}  // namespace ksweep::worker
