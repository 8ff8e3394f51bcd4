#pragma once

#include <cstddef>
#include <vector>

namespace ksweep {

struct Cover {
  std::vector<std::size_t> picks;
  bool smallest = false;  ///< False if time ran out before that was proved.
};

/// The fewest items of which each need has at least one. No need may be empty. It runs `cbc`.
Cover smallest_cover(const std::vector<std::vector<std::size_t>>& needs, double limit_s);

}  // namespace ksweep
