#pragma once

#include <cstddef>
#include <vector>

namespace ksweep {

struct Cover {
  std::vector<std::size_t> picks;
  bool smallest = false;  ///< False if time ran out before that was proved.
};

/// Finds the fewest items such that each need, a list of items, has at least one of them. No need
/// may be empty. It runs the solver `cbc`.
Cover smallest_cover(const std::vector<std::vector<std::size_t>>& needs, double limit_s);

}  // namespace ksweep
