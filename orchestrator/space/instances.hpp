#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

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

// Two rules that pick a test set from a list of instances. Both keep the order of the lines.

/// Lines `step`, `2 * step` and so on, counting from 1: Composable Kernel's rule.
std::vector<std::string> every_nth(const std::vector<std::string>& lines, std::size_t step);

/// Picks the lines whose hash is in the lowest `share` of its range and, for each parameter value,
/// the line with the lowest hash. When lines are added, only picks of the second kind can change.
///
/// A line's values are its `NAME=VALUE` words; or else its name and the arguments by position, as
/// in `Class<64,Seq(1,4)>` or `v2:64,128`.
std::vector<std::string> covering_subset(const std::vector<std::string>& lines, double share);

}  // namespace ksweep::orchestrator
