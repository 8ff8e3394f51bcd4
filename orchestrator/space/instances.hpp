#pragma once

#include <functional>
#include <map>
#include <string>

#include "orchestrator/space/space.hpp"

namespace ksweep::orchestrator {

/// The configs that are valid for at least one problem of a sweep. A problem parameter that has a
/// range is left open, as is one that depends on it: the constraints that name them do not apply.
class Instances {
 public:
  /// `group` names the group of a problem, from the expressions in `named`.
  Instances(Sweep sweep, const DeviceFacts& device,
            const std::function<std::string(Scope&)>& group = {},
            const std::vector<Expression>& named = {});

  [[nodiscard]] std::vector<std::string> groups() const;
  /// In the order of their values, or in that of the tool that lists them. Throws if they are too
  /// many to hold.
  [[nodiscard]] std::vector<Point> of(const std::string& group) const;
  /// Exact up to 2^53. Throws if they can be counted only one by one, and are too many for that.
  [[nodiscard]] double count(const std::string& group) const;
  /// What each constraint excludes, for a message.
  [[nodiscard]] std::string exclusions() const;

 private:
  [[nodiscard]] double estimate(const PartialPoint& problem) const;

  Sweep sweep_;
  Space space_;
  /// By group: one problem for each combination of the values that bear on the configs.
  std::map<std::string, std::vector<PartialPoint>> problems_;
};

}  // namespace ksweep::orchestrator
