#pragma once

#include <deque>
#include <unordered_map>

#include "common/support/random.hpp"
#include "orchestrator/search/bayesian/gaussian_process.hpp"
#include "orchestrator/space/space.hpp"

namespace ksweep::orchestrator::bayesian {

using ConfigId = std::uint32_t;

/// Numbers the configs that a search has come across, on any problem, and describes them to the
/// process. The space is never listed.
class ConfigEncoder {
 public:
  explicit ConfigEncoder(const Space& space);

  ConfigId enter(const Point& config);
  [[nodiscard]] const Point& config(ConfigId id) const { return entries_[id].config; }
  [[nodiscard]] Features features(ConfigId id) const { return entries_[id].features; }
  /// The parameters that have features: those with more than one value.
  [[nodiscard]] std::size_t parameters() const { return axes_.size(); }

  /// Configs that differ from the one that `scope` is at in one parameter, and some that differ in
  /// two. They need not be valid.
  std::vector<Point> around(Scope& scope, Random& random) const;

 private:
  struct Axis {
    std::size_t parameter;      ///< Among the config's.
    std::vector<double> scale;  ///< Rising values, which lie evenly from 0 to 1.
    std::vector<Value> values;  ///< All, unless there are many.
    std::unordered_map<std::string, float> codes{};

    Feature feature(const Value& value);
  };
  struct Entry {
    Point config;
    std::vector<Feature> features;
  };

  [[nodiscard]] std::vector<Value> alternatives(const Axis& axis, Scope& scope,
                                                Random& random) const;

  const Space* space_;
  std::vector<Axis> axes_;
  std::deque<Entry> entries_;
  std::unordered_map<std::uint64_t, ConfigId> ids_;
};

}  // namespace ksweep::orchestrator::bayesian
