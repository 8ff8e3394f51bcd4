#pragma once

#include "common/sweep/run_options.hpp"
#include "results/results.hpp"

namespace ksweep::orchestrator {

struct Simulation {
  struct Step {
    std::size_t record;  ///< Among those that were given.
    double proposal_s;
  };
  std::vector<Step> visited;  ///< In the order of asking.
};

/// Runs a strategy on the space of these records, which are of one family and device model. It
/// learns a result only after it has asked for it, and for `in_flight - 1` later ones.
Simulation simulate(const FamilyInfo& family, std::span<const Record> records,
                    const RunOptions& options, std::size_t in_flight);

}  // namespace ksweep::orchestrator
