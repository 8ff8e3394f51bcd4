#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "common/family/domain_values.hpp"
#include "common/sweep/sweep.hpp"

namespace ksweep::orchestrator {

class RandomSampler;

/// The search space of a sweep on one device, arranged for setting the parameters in order. The
/// "depth" is the number of parameters that are set. Each constraint is tested at the first depth
/// where all its parameters are known, so that one test prunes a whole subtree.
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

  /// The values that the parameter at `index` may take, given the earlier ones in `scope`.
  [[nodiscard]] DomainValues choices(const PartialPoint& pinned, std::size_t index,
                                     Scope& scope) const;
  /// The parameters on which the domain of the parameter at `index` depends.
  [[nodiscard]] const std::vector<std::size_t>& inputs(std::size_t index) const {
    return inputs_[index];
  }
  /// The size of a parameter's domain, or 1 if it is pinned or depends on other parameters.
  [[nodiscard]] double nominal_size(const PartialPoint& pinned, std::size_t index) const;

  /// The index in the sweep of the first constraint of this depth that is false, if any.
  [[nodiscard]] std::optional<std::size_t> violated(std::size_t depth, Scope& scope) const;
  [[nodiscard]] const std::vector<std::size_t>& constraints_at(std::size_t depth) const {
    return constraints_[depth];
  }

  /// Whether the point in `scope` agrees with `pinned`, and meets all domains and constraints.
  [[nodiscard]] bool holds(const PartialPoint& pinned, Scope& scope) const;

  /// The parameters that the constraints of this depth name.
  [[nodiscard]] const std::vector<std::size_t>& constrained(std::size_t depth) const {
    return constrained_[depth];
  }

  /// The sampler, shared by all searches so that they share its cache of constraint results.
  [[nodiscard]] RandomSampler& sampler() const;

  /// The parameters that are set at this depth, and on which a later domain or constraint depends.
  [[nodiscard]] const std::vector<std::size_t>& frontier(std::size_t depth) const {
    return frontiers_[depth];
  }

 private:
  const Sweep* sweep_;
  DeviceFacts device_;
  /// The domains that depend on no other parameter.
  std::vector<std::optional<DomainValues>> fixed_;
  std::vector<std::vector<std::size_t>> constraints_;
  std::vector<std::vector<std::size_t>> frontiers_, inputs_, constrained_;
  mutable std::unique_ptr<RandomSampler> sampler_;
};

/// Fixes all parameters of the problem, and leaves those of the config open.
PartialPoint pin_problem(const Family& family, const Point& problem);

}  // namespace ksweep::orchestrator
