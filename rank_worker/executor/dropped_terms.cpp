// Looks for a term that a kernel drops from a sum. Not all operations are exact on coarse inputs,
// so a small difference from the reference only makes an output element a suspect. A bisection then
// narrows the inputs down to one element whose effect the kernel gets plainly wrong.

#include <algorithm>

#include "rank_worker/executor/coarse_inputs.hpp"
#include "rank_worker/executor/extra_checks.hpp"
#include "rank_worker/executor/guarded_buffer.hpp"

namespace ksweep::worker {
namespace {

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
