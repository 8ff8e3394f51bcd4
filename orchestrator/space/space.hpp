#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "common/family/domain_values.hpp"
#include "common/sweep/sweep.hpp"

namespace ksweep::orchestrator {

class RandomSampler;

/// A sweep's parameters and constraints on one device, arranged for setting the parameters in
/// order. The "depth" is how many are set; each constraint is tested at the first depth where it
/// can be, so that one test cuts off everything below.
class Space {
 public:
  Space(const Sweep& sweep, DeviceFacts device);
  Space(const Space&) = delete;
  Space& operator=(const Space&) = delete;
  ~Space();

  [[nodiscard]] const Sweep& sweep() const { return *sweep_; }
  [[nodiscard]] const DeviceFacts& device() const { return device_; }
  [[nodiscard]] std::size_t size() const { return sweep_->domains.size(); }
  [[nodiscard]] Scope scope() const { return {sweep_->family, device_}; }

  /// The values of the parameter at `index`, given those before it.
  [[nodiscard]] DomainValues choices(const PartialPoint& pinned, std::size_t index,
                                     Scope& scope) const;
  /// The parameters on which those values depend.
  [[nodiscard]] const std::vector<std::size_t>& inputs(std::size_t index) const {
    return inputs_[index];
  }
  /// How many values it has, or 1 if that depends on other parameters.
  [[nodiscard]] double nominal_size(const PartialPoint& pinned, std::size_t index) const;

  /// The first constraint that becomes false at this depth, as an index into the sweep's.
  [[nodiscard]] std::optional<std::size_t> violated(std::size_t depth, Scope& scope) const;
  [[nodiscard]] bool has_constraints(std::size_t depth) const {
    return !constraints_[depth].empty();
  }
  [[nodiscard]] const std::vector<std::size_t>& constraints_at(std::size_t depth) const {
    return constraints_[depth];
  }

  /// Whether the space, under these pins, has the point that `scope` is at.
  [[nodiscard]] bool holds(const PartialPoint& pinned, Scope& scope) const;

  /// The parameters that the constraints of this depth name.
  [[nodiscard]] const std::vector<std::size_t>& constrained(std::size_t depth) const {
    return constrained_[depth];
  }

  /// One set for all searches of this space, which so share what it remembers.
  [[nodiscard]] RandomSampler& sampler() const;

  /// The parameters, among those that are set, on which anything below this depth depends.
  [[nodiscard]] const std::vector<std::size_t>& frontier(std::size_t depth) const {
    return frontiers_[depth];
  }

 private:
  const Sweep* sweep_;
  DeviceFacts device_;
  std::vector<std::optional<DomainValues>> fixed_;  ///< Where they depend on no parameter.
  std::vector<std::vector<std::size_t>> constraints_;
  std::vector<std::vector<std::size_t>> frontiers_, inputs_, constrained_;
  mutable std::unique_ptr<RandomSampler> sampler_;
};

/// Pins a whole problem, and leaves the config open.
PartialPoint pin_problem(const Family& family, const Point& problem);

}  // namespace ksweep::orchestrator
