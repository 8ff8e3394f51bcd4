#pragma once

#include <vector>

#include "common/protocol/rank_messages.hpp"

namespace ksweep::orchestrator {

/// Gives each rank a GPU of its own and a share of its node's cores. GPUs are identified by PCI
/// address, since a rank may see all of them or only one, under any index. Throws if there are too
/// few GPUs, unless the options let ranks share them.
std::vector<Placement> place_ranks(const std::vector<Hello>& ranks, const RunOptions& options,
                                   std::vector<std::string>& warnings);

}  // namespace ksweep::orchestrator
