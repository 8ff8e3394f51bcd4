#include "common/model/tolerance.hpp"

#include <algorithm>

namespace ksweep {
namespace {

constexpr double kDefaultReduction = 4096;
constexpr std::int64_t kFewElements = 16;
/// In plain arithmetic, errors of one sign are allowed for up to this many terms.
constexpr double kBiasedTerms = 65536;
/// However long the sum, a result that has lost a good part of itself is wrong.
constexpr double kLoosest = 0.125;

/// The relative error of a sum. Rounding errors add up like a random walk. Matrix units truncate
/// instead, once for each 16 terms or so, and those errors all have one sign.
double summing_error(const ToleranceRule& rule, double terms) {
  const double biased = rule.matrix_units ? terms : std::min(terms, kBiasedTerms);
  return std::min(kLoosest,
                  info(rule.accumulate).epsilon * ((8 * std::sqrt(terms)) + (biased / 8)));
}

/// A sum's error follows the size of its partial sums, however small the result is. The other
/// results show that size, unless there are so few that all of them may have cancelled.
double absolute_error(const Buffer& output, double terms, double rms) {
  const ToleranceRule& rule = output.tolerance;
  const double shown = summing_error(rule, terms) * rule.scale.value_or(rms);
  if (rule.scale || output.elements() >= kFewElements) return shown;
  const auto cancelled = [&](double n) { return summing_error(rule, n) * std::sqrt(n) / 16; };
  // Few results may also be no sums at all, such as a mean or a maximum.
  return std::max(
      shown, std::clamp(rms / 4, cancelled(std::min(terms, kDefaultReduction)), cancelled(terms)));
}

}  // namespace

ToleranceRule default_tolerance_rule(const Buffer& output, const std::vector<Buffer>& all) {
  ToleranceRule rule;
  rule.reduction = kDefaultReduction;
  rule.accumulate = ElementType::f64;
  const auto outputs = static_cast<double>(std::max<std::int64_t>(output.elements(), 1));
  for (const Buffer& buffer : all) {
    if (!buffer.present) continue;
    if (info(buffer.type).is_real() && buffer.type != ElementType::f64) {
      rule.accumulate = ElementType::f32;
    }
    if (buffer.role == Role::in) {
      if (info(buffer.type).is_real() && info(buffer.type).bytes == 2) rule.matrix_units = true;
      rule.reduction = std::max(rule.reduction, static_cast<double>(buffer.elements()) / outputs);
    }
  }
  return rule;
}

Tolerance tolerance_of(const Buffer& output, double rms) {
  const ToleranceRule& rule = output.tolerance;
  const TypeInfo& type = info(output.type);
  Tolerance result;
  if (type.is_real()) {
    const double terms = std::max(rule.reduction, 1.0);
    result.absolute = absolute_error(output, terms, std::isfinite(rms) ? rms : 0) + type.smallest;
    // The kernel and the reference each round to the output type.
    result.relative = summing_error(rule, terms) + (2 * type.epsilon);
  }
  return {rule.absolute.value_or(result.absolute), rule.relative.value_or(result.relative)};
}

}  // namespace ksweep
