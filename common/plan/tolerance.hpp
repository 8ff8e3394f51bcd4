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
  double relative = 0;  ///< Times its expected value.
  double of_size = 0;   ///< Times that value, or the update if it changes little in place.
  double of_scale = 0;  ///< Times the size of the terms that it is made of.
  double of_reach = 0;  ///< Times the size that it has on other inputs.
  /// Fast functions are this far off even near zero. It counts up to `of_size` of the reach.
  double near_zero = 0;
  /// The scale is at least this share of the size.
  double scale_of_size = 1;
  /// Times the value of an element that changes little in place, for the roundings of adding the
  /// terms to it one by one.
  double in_place = 0;
};

/// Whether `precision` may name this format.
bool is_precision(std::string_view name);
/// The relative error of one rounding to such a format. Throws an Error that lists them.
double rounding_error_of(std::string_view precision);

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
