#include "common/model/tolerance.hpp"

#include <algorithm>

namespace ksweep {
namespace {

constexpr double kDefaultReduction = 4096;
constexpr std::int64_t kFewElements = 16;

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
    // Rounding errors add up like a random walk. Matrix units truncate instead, once for each 16
    // terms or so, and those errors all have one sign.
    const double summing = info(rule.accumulate).epsilon * ((8 * std::sqrt(terms)) + (terms / 8));
    // A sum's error follows the size of its partial sums, however small the result is. The other
    // results show that size, unless there are so few that all of them may have cancelled.
    double scale = std::isfinite(rms) ? rms : 0;
    if (output.elements() < kFewElements) scale = std::max(scale, std::sqrt(terms) / 16);
    result.absolute = (summing * rule.scale.value_or(scale)) + type.smallest;
    // The kernel and the reference each round to the output type.
    result.relative = summing + (2 * type.epsilon);
  }
  return {rule.absolute.value_or(result.absolute), rule.relative.value_or(result.relative)};
}

}  // namespace ksweep
