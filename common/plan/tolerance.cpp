#include "common/plan/tolerance.hpp"

#include <algorithm>
#include <cfloat>

#include "common/support/error.hpp"

namespace ksweep {
namespace {

constexpr double kDefaultReduction = 4096;
/// Without tensor cores, sums of up to this many terms may have rounding errors that all share a
/// sign.
constexpr double kBiasedTerms = 65536;
/// However long the sum, a result that has lost a good part of itself is wrong.
constexpr double kLoosest = 0.125;
/// The error of a sum of rounded terms, in roundings of its scale. It covers the worst of billions
/// of elements, and a scale that was measured too low.
constexpr double kRoundedTerms = 7.5;
/// Fast elementary functions are this many roundings off, measured against their range.
constexpr double kApproximations = 16;

bool is_16_bit_real(ElementType type) {
  return type_info(type).is_real() && type_info(type).bytes == 2;
}

/// A sum's error has a part that follows the result, and one that follows its partial sums.
struct SummingError {
  double of_size;
  double of_scale;
};

/// Rounding errors add up like a random walk. Tensor cores truncate instead, about once in 16
/// terms, and those errors all have one sign. Sums in 16 bits leave no room for a wide margin.
SummingError summing_error(const ToleranceRule& rule) {
  const double terms = std::max(rule.reduction, 1.0);
  const double epsilon = type_info(rule.accumulate).epsilon;
  if (is_16_bit_real(rule.accumulate)) {
    return {std::min(kLoosest, epsilon * ((std::sqrt(terms) / 2) + (terms / 32))),
            std::min(2 * kLoosest, 3 * epsilon * std::sqrt(terms))};
  }
  const double biased = rule.matrix_units ? terms : std::min(terms, kBiasedTerms);
  const double error = std::min(kLoosest, epsilon * ((8 * std::sqrt(terms)) + (biased / 8)));
  return {error, error};
}

/// Guesses the number of terms in each result, as if the largest input were summed, or multiplied
/// with the next largest as a matrix.
double guess_reduction(const Buffer& output, const std::vector<Buffer>& all, bool closely) {
  std::vector<double> sizes{0, 0};
  for (const Buffer& buffer : all) {
    if (buffer.present && buffer.role == Role::in)
      sizes.push_back(static_cast<double>(buffer.elements()));
  }
  std::ranges::sort(sizes, std::greater{});
  const auto outputs = static_cast<double>(std::max<std::int64_t>(output.elements(), 1));
  return std::max(sizes[0] / outputs,
                  closely ? std::sqrt(sizes[0] * sizes[1] / outputs) + 2 : kDefaultReduction);
}

}  // namespace

bool is_precision(std::string_view name) {
  return name == "tf32" || name == "f16" || name == "bf16" || name == "f8e4m3" ||
         name == "f8e5m2" || name == kDefaultPrecision;
}

std::optional<double> rounding_error_of(std::string_view precision) {
  if (!is_precision(precision))
    fail("unknown precision '{}'; there are {}", precision, kPrecisionNames);
  if (precision == kDefaultPrecision) return std::nullopt;
  // Tensor cores truncate to TF32, so the error is a whole unit in the last place.
  return precision == "tf32" ? 0x1p-10 : type_info(parse_element_type(precision)).epsilon / 2;
}

ToleranceRule tolerance_rule(const ToleranceKeys& keys, const Buffer& output,
                             const std::vector<Buffer>& all) {
  ToleranceRule rule{keys.absolute, keys.relative, keys.scale};
  rule.accumulate = ElementType::f64;
  for (const Buffer& buffer : all) {
    if (!buffer.present) continue;
    const bool real = type_info(buffer.type).is_real();
    if (real && buffer.type != ElementType::f64) rule.accumulate = ElementType::f32;
    if (buffer.role != Role::in) continue;
    rule.matrix_units = rule.matrix_units || (real && type_info(buffer.type).bytes <= 2);
    rule.integer_inputs = rule.integer_inputs || !real;
  }
  rule.accumulate = keys.accumulate.value_or(rule.accumulate);
  const bool sums_in_16_bits = is_16_bit_real(rule.accumulate);
  rule.measure_reduction = sums_in_16_bits && !keys.reduction;
  rule.reduction = keys.reduction.value_or(guess_reduction(output, all, sums_in_16_bits));
  rule.likely_terms = keys.reduction.value_or(guess_reduction(output, all, true));
  rule.precision_is_named = keys.precision || sums_in_16_bits;
  if (keys.precision) {
    rule.precision = *keys.precision;
  } else if (sums_in_16_bits) {
    rule.precision = type_info(rule.accumulate).epsilon / 2;
  } else if (is_16_bit_real(output.type) && !keys.scale && !keys.accumulate) {
    rule.precision = type_info(output.type).epsilon / 2;
  }
  return rule;
}

Tolerance tolerance_of(ElementType type, const ToleranceRule& rule) {
  if (!type_info(type).is_real()) return {rule.absolute.value_or(0), rule.relative.value_or(0)};
  const SummingError summing = summing_error(rule);
  const double rounded = kRoundedTerms * rule.precision;
  Tolerance result{.absolute = type_info(type).smallest,
                   // The kernel and the reference each round to the output's type. With 8 bits,
                   // there is room for no more than the step from one number to the next.
                   .relative = (type_info(type).bytes == 1 ? 1 : 2) * type_info(type).epsilon,
                   .of_size = summing.of_size,
                   .of_scale = std::max(summing.of_scale, rounded)};
  if (!is_16_bit_real(rule.accumulate)) {
    result.of_scale = summing.of_scale + rounded;
    if (rule.precision_is_named) result.of_size += 2 * rule.precision;
  }
  if (rule.relative) {
    result.relative = *rule.relative;
    result.of_size = 0;
  }
  if (rule.absolute || rule.scale) {
    return {rule.absolute.value_or(result.absolute + (result.of_scale * rule.scale.value_or(0))),
            result.relative + result.of_size};
  }
  const double fast =
      kApproximations * std::min<double>(type_info(rule.accumulate).epsilon, FLT_EPSILON);
  // A sum of terms of one sign has no partial sum larger than itself, and needs less margin.
  if (is_16_bit_real(rule.accumulate)) result.scale_of_size = 1.0 / 4;
  result.in_place =
      std::min(result.of_size / 4,
               type_info(type).epsilon * std::max(16.0, 2 * std::sqrt(rule.likely_terms)));
  result.near_zero = fast / 4;
  result.of_reach =
      fast + (2 * (rule.precision_is_named ? rule.precision : std::min(rule.precision, 0x1p-11)));
  // Integers cannot be perturbed, so only other draws of them show how large the terms are.
  if (rule.integer_inputs) result.of_reach = std::max(result.of_reach, result.of_scale / 2);
  return result;
}

}  // namespace ksweep
