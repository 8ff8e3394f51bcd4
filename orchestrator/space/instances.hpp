#pragma once

#include <functional>
#include <map>
#include <string>

#include "orchestrator/space/space.hpp"

namespace ksweep::orchestrator {

/// The configs that are valid for at least one problem of a sweep. A problem parameter that has a
/// range, or depends on one, is left open, and the constraints that name it are ignored.
class Instances {
 public:
  /// `group` gives the name of a problem's group, and `named` lists the expressions that it reads.
  Instances(Sweep sweep, const DeviceFacts& device,
            const std::function<std::string(Scope&)>& group = {},
            const std::vector<Expression>& named = {});

  [[nodiscard]] std::vector<std::string> groups() const;
  /// A group's instances, sorted by value or in the order of the tool that lists them. Throws if
  /// they are too many to hold in memory.
  [[nodiscard]] std::vector<Point> of(const std::string& group) const;
  /// Counts a group's instances, exactly up to 2^53. Throws if they would have to be enumerated,
  /// and are too many for that.
  [[nodiscard]] double count(const std::string& group) const;
  /// Lines for a message, which say how many points each constraint excludes.
  [[nodiscard]] std::string exclusions() const;

 private:
  [[nodiscard]] double estimate(const PartialPoint& problem) const;

  Sweep sweep_;
  Space space_;
  /// For each group, one problem for each combination of the values that affect the configs.
  std::map<std::string, std::vector<PartialPoint>> problems_;
};

}  // namespace ksweep::orchestrator
