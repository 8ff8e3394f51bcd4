// Looks for a term that a kernel drops from a sum. Not all operations are exact on coarse inputs,
// so a small difference from the reference only makes an output element a suspect. A bisection then
// narrows the inputs down to one element whose effect the kernel gets plainly wrong.
//
// Coarse inputs are small multiples of a power of two. Many operations on them are exact, so a
// dropped term shows that the tolerance of a long sum, or of a sum in 16 bits, would hide.

#include <cfloat>
#include <numeric>

#include "rank_worker/executor/extra_checks.hpp"
#include "rank_worker/executor/guarded_buffer.hpp"

namespace ksweep::worker {
namespace {

using device::Change;

/// In a 32-bit sum of up to this many terms, the ordinary tolerance shows a single dropped term.
constexpr double kShortSum = 1024;
/// Dropped terms may cancel in a long sum. An output with few sums therefore gets several draws.
constexpr double kLongSum = 4096;
constexpr std::int64_t kFewSums = 1024;
constexpr std::uint64_t kDrawsForFewSums = 4;

bool takes_coarse_values(const Buffer& buffer) {
  return is_random(buffer) && !is_supplied(buffer) && type_info(buffer.type).is_real();
}

bool may_hide_a_term(const Buffer& buffer) {
  const ToleranceRule& rule = buffer.tolerance;
  if (!buffer.is_output() || !type_info(buffer.type).is_real() || rule.absolute || rule.relative)
    return false;
  return rule.reduction > kShortSum || rule.precision > 0;
}

/// Chooses about eight values strictly inside the buffer's range. Elements outside the window get
/// 0, or else the one of those values that is nearest to 0.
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
      changes[i] = coarse_change(buffers[i], reference.seed(ExtraCheck::dropped_terms, draw));
  }
  return changes;
}

/// The indices of the buffers that can take coarse values, the largest first.
std::vector<std::size_t> coarse_buffers(const Program& program) {
  std::vector<std::size_t> indices(program.buffers.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::erase_if(indices, [&](std::size_t i) { return !takes_coarse_values(program.buffers[i]); });
  std::ranges::sort(indices, {},
                    [&](std::size_t i) { return std::pair(-program.buffers[i].elements(), i); });
  return indices;
}

/// Makes one input uniform but for its last element, which takes the value furthest from the rest.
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

/// The tolerance within which a difference is not worth a search. `least_term` is the smallest
/// product of inputs.
Tolerance suspect_tolerance(const Buffer& output, double rms, double least_term) {
  if (!may_hide_a_term(output)) return {DBL_MAX};
  const ToleranceRule& rule = output.tolerance;
  const double share =
      std::max(1 / (8 * std::max(rule.reduction, kShortSum)), 4 * summing_epsilon(output));
  const double rounded = std::min(least_term / 2, 8 * rule.precision * rms);
  return {type_info(output.type).smallest + (share * rms) + rounded,
          share + (2 * type_info(output.type).epsilon)};
}

void set_suspect_tolerances(const Program& program, const Changes& changes, InputSet& inputs) {
  const std::vector<std::size_t> coarse = coarse_buffers(program);
  const double least_term =
      changes[coarse[0]].amount * changes[coarse[coarse.size() > 1 ? 1 : 0]].amount;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    InputSet::BufferData& stored = inputs.buffers[i];
    stored.set_tolerance(suspect_tolerance(program.buffers[i], stored.rms, least_term));
  }
}

constexpr std::size_t kBuffersSearched = 3;
constexpr std::uint64_t kTermTieProbes = 16;

/// One element of an output, from the kernel and from the reference.
struct Values {
  double kernel = 0;
  double reference = 0;

  [[nodiscard]] double difference() const { return kernel - reference; }
};

/// The output element that is furthest over its tolerance.
struct Suspect {
  std::size_t output;
  std::int64_t index;
  double ratio;
  Values values;
};

/// Gives nothing if all are within that ratio, or if the kernel has divided by one of the zeros.
std::optional<Suspect> find_suspect(const WorkingBuffers& working, const InputSet& inputs,
                                    double least_ratio) {
  const Reports reports = compare(working, inputs, false);
  const auto worst = std::ranges::max_element(reports, {}, error_ratio);
  if (error_ratio(*worst) <= least_ratio) return std::nullopt;
  const auto output = static_cast<std::size_t>(worst - reports.begin());
  const device::Element element = element_at(working, inputs, output, worst_index(*worst));
  if (!std::isfinite(element.got - element.expected)) return std::nullopt;
  return Suspect{output, worst_index(*worst), error_ratio(*worst), {element.got, element.expected}};
}

/// The indices of an input that get coarse values. Its other elements all get one value.
struct Window {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// Looks for the element of one input that is to blame for the suspect.
struct TermSearch {
  Reference* reference;
  const WorkingBuffers* working;
  const RunKernel* run_kernel;
  const InputSet* first;
  Suspect suspect;
  std::size_t input;
  Changes changes;

  /// Bisects the input. `rms` is that of the whole output when all of the input is coarse.
  [[nodiscard]] std::optional<std::string> bisect(double rms) const {
    const Values base = values_with({});
    if (!is_comparable(base)) return std::nullopt;
    const auto mismatch = [&](const Values& v) {
      return std::abs(v.difference() - base.difference());
    };
    Window window{0, changes[input].end};
    Values single = suspect.values;
    while (window.end - window.begin > 1) {
      const std::int64_t middle = window.begin + ((window.end - window.begin) / 2);
      const Values lower = values_with({window.begin, middle});
      const Values upper = values_with({middle, window.end});
      const bool in_lower = mismatch(lower) > mismatch(upper);
      single = in_lower ? lower : upper;
      (in_lower ? window.end : window.begin) = middle;
      if (!std::isfinite(mismatch(single)) || mismatch(single) == 0) return std::nullopt;
    }
    return verdict(window.begin, base, single, std::abs(suspect.values.reference) + rms);
  }

  /// For `last_term_changes`. `uniform` is the set in which no element stands out.
  [[nodiscard]] std::optional<std::string> check_last(const InputSet& uniform) const {
    (*run_kernel)(uniform);
    const device::Element element = element_at(*working, uniform, suspect.output, suspect.index);
    const Values base{element.got, element.expected};
    if (!is_comparable(base)) return std::nullopt;
    return verdict(changes[input].begin, base, suspect.values, first->buffers[suspect.output].rms);
  }

 private:
  /// False if the kernel and the reference treat an input without any variation differently.
  [[nodiscard]] bool is_comparable(Values base) const {
    return std::abs(base.difference()) <= 4 * std::abs(suspect.values.difference());
  }

  /// `base` is the suspect with an empty window, and `single` with only the element `index` in it.
  /// `dense_size` is the output's size when the window is the whole input.
  [[nodiscard]] std::optional<std::string> verdict(std::int64_t index, Values base, Values single,
                                                   double dense_size) const {
    const double mismatch = std::abs(single.difference() - base.difference());
    if (!is_plainly_wrong(base, single, dense_size) || is_tie(changes, {}, mismatch / 2) ||
        is_tie(changes, {index, index + 1}, mismatch / 2) ||
        has_ties_elsewhere(mismatch, dense_size))
      return std::nullopt;
    const Buffer& in = reference->program().buffers[input];
    const Buffer& out = reference->program().buffers[suspect.output];
    return fmt::format(
        "a term is dropped or wrong: with the rest of {} at {}, setting {} changes {} by {:.6g}, "
        "expected {:.6g}",
        in.name, changes[input].shift, element_name(in, offset_of(in, index)),
        element_name(out, offset_of(out, suspect.index)), single.kernel - base.kernel,
        single.reference - base.reference);
  }

  /// A tie in another input may select among the elements of this one. Few selections would show
  /// with a window of one element, so this test takes the whole input.
  [[nodiscard]] bool has_ties_elsewhere(double mismatch, double dense_size) const {
    const Program& program = reference->program();
    const device::Allowance& allow = first->buffers[suspect.output].allowance;
    double share = allow.relative + allow.of_size + allow.of_scale;
    for (const std::size_t i : coarse_buffers(program))
      share = std::max(share, 4 * type_info(program.buffers[i].type).epsilon);
    return is_tie(coarse_changes(*reference, 0), {0, program.buffers[input].elements()},
                  std::max(mismatch / 2, 2 * (allow.absolute + (share * dense_size))));
  }

  void run_reference(InputSet& inputs, Changes recipe, Window window) const {
    recipe[input].begin = window.begin;
    recipe[input].end = window.end;
    reference->run_changed(inputs, *first, recipe, InitKernels::rerun, ExtraCheck::dropped_terms);
  }

  [[nodiscard]] double suspect_in(const WorkingBuffers& buffers) const {
    return element_at(buffers, *first, suspect.output, suspect.index).got;
  }

  [[nodiscard]] Values values_with(Window window) const {
    InputSet inputs;
    run_reference(inputs, changes, window);
    (*run_kernel)(inputs);
    return {suspect_in(*working), suspect_in(reference->working())};
  }

  /// Whether no rounding explains how the kernel's result moves from `base` to `single`.
  [[nodiscard]] bool is_plainly_wrong(Values base, Values single, double dense_size) const {
    const Buffer& output = reference->program().buffers[suspect.output];
    const device::Allowance& allow = first->buffers[suspect.output].allowance;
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
    if (changes[input].shift != 0) return false;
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
  [[nodiscard]] bool is_tie(const Changes& recipe, Window window, double jump) const {
    InputSet inputs;
    run_reference(inputs, recipe, window);
    const double value = suspect_in(reference->working());
    for (std::uint64_t n = 0; n < kTermTieProbes; ++n) {
      Changes slight = perturbed(reference->program(), reference->seed(ExtraCheck::probes, n), 0);
      slight[input].at_zero = 0x1p-20 * recipe[input].amount;
      InputSet nearby;
      reference->run_changed(nearby, inputs, slight, InitKernels::skip, ExtraCheck::dropped_terms);
      if (!(std::abs(suspect_in(reference->working()) - value) < jump)) return true;
    }
    return false;
  }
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
  auto single = reference.make_changed(data.first, changes, ExtraCheck::dropped_terms);
  changes[coarse[0]].end = 0;
  auto base = single ? reference.make_changed(data.first, changes, ExtraCheck::dropped_terms)
                     : std::nullopt;
  // The reference may divide by these zeros. The other coarse sets must then suffice.
  if (!single || !base) return;
  set_suspect_tolerances(program, changes, *single);
  data.last_term.sets.push_back(std::move(*single));
  data.last_term.sets.push_back(std::move(*base));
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
    auto inputs = reference.make_changed(data.first, changes, ExtraCheck::dropped_terms);
    if (!inputs) {
      if (draw == 0)
        data.coarse.note = "not checked for dropped terms: the reference fails on coarse inputs";
      return;
    }
    set_suspect_tolerances(reference.program(), changes, *inputs);
    data.coarse.sets.push_back(std::move(*inputs));
  }
}

std::optional<std::string> find_wrong_last_term(Reference& reference, const WorkingBuffers& working,
                                                const RunKernel& run_kernel,
                                                const ProblemData& data) {
  const InputSet& single = data.last_term.sets.front();
  run_kernel(single);
  const auto suspect = find_suspect(working, single, 1);
  if (!suspect) return std::nullopt;
  const std::size_t input = coarse_buffers(reference.program()).front();
  const Changes changes = last_term_changes(reference, input);
  const TermSearch search{&reference, &working, &run_kernel, &data.first, *suspect, input, changes};
  return search.check_last(data.last_term.sets.back());
}

std::optional<std::string> find_wrong_term(Reference& reference, const WorkingBuffers& working,
                                           const RunKernel& run_kernel, ProblemData& data) {
  std::vector<std::size_t> searched = coarse_buffers(reference.program());
  searched.resize(std::min(searched.size(), kBuffersSearched));
  double& known_noise = data.coarse_noise[reference.trial().family];
  double noise = known_noise;
  for (std::size_t draw = 0; draw < data.coarse.sets.size(); ++draw) {
    const InputSet& inputs = data.coarse.sets[draw];
    run_kernel(inputs);
    // Most configs of a kernel have about the same rounding errors, so one search serves them all.
    const auto suspect = find_suspect(working, inputs, std::max(1.0, 2 * known_noise));
    if (!suspect) continue;
    const Changes changes = coarse_changes(reference, draw);
    for (const std::size_t i : searched) {
      const TermSearch search{&reference, &working, &run_kernel, &data.first, *suspect, i, changes};
      if (auto finding = search.bisect(inputs.buffers[suspect->output].rms)) return finding;
    }
    noise = std::max(noise, suspect->ratio);
  }
  known_noise = noise;
  return std::nullopt;
}

}  // namespace ksweep::worker
