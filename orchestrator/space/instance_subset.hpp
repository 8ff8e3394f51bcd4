#pragma once

// Two rules that pick a test set from a list of instances. Both keep the order of the lines.

#include <string>
#include <vector>

namespace ksweep::orchestrator {

/// Lines `step`, `2 * step` and so on, counting from 1: Composable Kernel's rule.
std::vector<std::string> every_nth(const std::vector<std::string>& lines, std::size_t step);

/// Picks the lines whose hash is in the lowest `share` of its range and, for each parameter value,
/// the line with the lowest hash. When lines are added, only picks of the second kind can change.
///
/// A line's values are its `NAME=VALUE` words; or else its name and the arguments by position, as
/// in `Class<64,Seq(1,4)>` or `v2:64,128`.
std::vector<std::string> covering_subset(const std::vector<std::string>& lines, double share);

}  // namespace ksweep::orchestrator
