#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "common/plan/plan.hpp"

namespace ksweep {

/// The error that an element may have is the sum of these parts. All but the first two are 0 where
/// the manifest gives one scale for the whole output. docs/checking.md has the reasons.
struct Tolerance {
  double absolute = 0;
  double relative = 0;  ///< Multiplies the element's expected value.
  double of_size = 0;   ///< Multiplies that value, or the update if an in-place update is small.
  double of_scale = 0;  ///< Multiplies the size of the terms that are summed into the element.
  double of_reach = 0;  ///< Multiplies the size that the element has on other inputs.
  /// The absolute error of fast math functions near zero. It is capped at `of_size` times the size
  /// on other inputs.
  double near_zero = 0;
  /// The scale is at least this share of the size.
  double scale_of_size = 1;
  /// Multiplies the value of an element with a small in-place update, to allow for the roundings of
  /// adding terms to it one by one.
  double in_place = 0;
};

/// An expression for `precision` gives this where the key should count as left out.
inline constexpr std::string_view kDefaultPrecision = "default";
inline constexpr std::string_view kPrecisionNames = "tf32, f16, bf16, f8e4m3, f8e5m2, default";
/// Whether `precision` may have this value.
bool is_precision(std::string_view name);
/// The relative error of one rounding to that format; nothing for the default. Throws on an
/// unknown name.
std::optional<double> rounding_error_of(std::string_view precision);

/// The keys of an output as the manifest gives them.
struct ToleranceKeys {
  std::optional<double> absolute{}, relative{}, scale{}, reduction{};
  std::optional<ElementType> accumulate{};
  std::optional<double> precision{};  ///< From `rounding_error_of`.
};

/// Adds the defaults, which depend on all the buffers of the program.
ToleranceRule tolerance_rule(const ToleranceKeys& keys, const Buffer& output,
                             const std::vector<Buffer>& all);

Tolerance tolerance_of(ElementType type, const ToleranceRule& rule);

}  // namespace ksweep
