#pragma once

#include <deque>
#include <unordered_map>

#include "common/support/random.hpp"
#include "orchestrator/search/bayesian/gaussian_process.hpp"
#include "orchestrator/space/space.hpp"

namespace ksweep::orchestrator::bayesian {

using ConfigId = std::uint32_t;

/// Numbers the configs that the searches have met, on any problem, and encodes them as features for
/// the Gaussian process. It never enumerates the space.
class ConfigEncoder {
 public:
  explicit ConfigEncoder(const Space& space);

  ConfigId intern(const Point& config);
  [[nodiscard]] const Point& config(ConfigId id) const { return entries_[id].config; }
  [[nodiscard]] Features features(ConfigId id) const { return entries_[id].features; }
  /// The number of parameters that have features, which are those with more than one value.
  [[nodiscard]] std::size_t parameters() const { return axes_.size(); }

  /// Other values for the parameters of the config in `scope`, each with its index in the config.
  std::vector<std::pair<std::size_t, Value>> changes_of(Scope& scope, Random& random) const;

 private:
  struct Axis {
    std::size_t parameter;      ///< An index into the config.
    std::vector<double> scale;  ///< Ascending values, which map evenly onto 0 to 1.
    std::vector<Value> values;  ///< All its values; empty if there are many.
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

/// A sample of the configs that two of the changes make of `centre`. They may be invalid.
std::vector<Point> with_two_changes(const Point& centre,
                                    std::span<const std::pair<std::size_t, Value>> changes,
                                    Random& random);

}  // namespace ksweep::orchestrator::bayesian
