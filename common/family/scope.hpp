#pragma once

#include <optional>
#include <vector>

#include "common/device/device_facts.hpp"
#include "common/family/family.hpp"
#include "common/family/trial.hpp"
#include "common/support/error.hpp"

namespace ksweep {

/// The values of a family's names at one point of its space. A derived value is computed when it
/// is first needed, so one that makes no sense at this point does no harm.
class Scope final : public Bindings {
 public:
  Scope(const Family& family, const DeviceFacts& device);

  void set(std::size_t parameter, const Value& value);
  void set(const Point& problem, const Point& config);

  const Value& lookup(std::size_t slot) override;
  const Value& parameter(std::size_t index) { return lookup(first_parameter_ + index); }
  Point problem() { return point(0, family_->problem_size); }
  Point config() { return point(family_->problem_size, family_->parameters.size()); }
  Trial trial() { return make_trial(*family_, problem(), config()); }

  /// Evaluates the expression and passes the value to `convert`. An error in either names the file,
  /// the line, the expression and the parameters' values.
  template <class Convert>
  auto evaluate(const Expression& expression, Convert convert) {
    try {
      return convert(expression.evaluate(*this));
    } catch (const Error& error) {
      explain(expression, error);
    }
  }
  bool holds(const Expression& expression);
  std::int64_t integer(const Expression& expression);
  double real(const Expression& expression);
  /// The operation's `flops` at this point, or NaN if it gives none. Throws if it is negative.
  double flops();

 private:
  Point point(std::size_t first, std::size_t last);
  [[noreturn]] void explain(const Expression& expression, const Error& error);

  const Family* family_;
  std::size_t first_parameter_;
  std::size_t first_derived_;
  std::vector<Value> values_;
  std::vector<std::optional<Value>> derived_;
  /// For each parameter, the derived values that use it.
  std::vector<std::vector<std::size_t>> dependents_;
};

}  // namespace ksweep
