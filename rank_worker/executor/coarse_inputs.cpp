#include "rank_worker/executor/coarse_inputs.hpp"

#include <algorithm>
#include <cfloat>
#include <numeric>

#include "rank_worker/executor/extra_checks.hpp"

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
    set_tolerance(stored.allowance, suspect_tolerance(program.buffers[i], stored.rms, least_term));
  }
}

}  // namespace

Changes coarse_changes(const Reference& reference, std::uint64_t draw) {
  const auto& buffers = reference.program().buffers;
  Changes changes(buffers.size());
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (takes_coarse_values(buffers[i]))
      changes[i] = coarse_change(buffers[i], reference.seed(ExtraCheck::dropped_terms, draw));
  }
  return changes;
}

std::vector<std::size_t> coarse_buffers(const Program& program) {
  std::vector<std::size_t> indices(program.buffers.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::erase_if(indices, [&](std::size_t i) { return !takes_coarse_values(program.buffers[i]); });
  std::ranges::sort(indices, {},
                    [&](std::size_t i) { return std::pair(-program.buffers[i].elements(), i); });
  return indices;
}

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

}  // namespace ksweep::worker
