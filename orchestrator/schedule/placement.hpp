#pragma once

#include <vector>

#include "common/protocol/rank_messages.hpp"

namespace ksweep {

struct Placement {
  std::size_t device = 0;  ///< Among those that the rank sees.
  std::int64_t compilers = 1;
};

/// Gives each rank a GPU of its own and its share of its node's cores. GPUs are told apart by
/// address, since a rank may see all of them or only one, under any index. Throws if there are too
/// few.
std::vector<Placement> place_ranks(const std::vector<Hello>& ranks, const RunOptions& options,
                                   std::vector<std::string>& warnings);

}  // namespace ksweep
