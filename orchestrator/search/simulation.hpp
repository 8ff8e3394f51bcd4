#pragma once

#include "common/sweep/run_options.hpp"
#include "results/results.hpp"

namespace ksweep::orchestrator {

struct Simulation {
  struct Step {
    std::size_t record;  ///< An index into the given records.
    double proposal_s;
  };
  std::vector<Step> visited;  ///< In the order in which the strategy proposed them.
};

/// Runs a strategy against recorded results of one family and device model, without a GPU. The
/// strategy learns a trial's result only after it has proposed `in_flight - 1` further trials.
Simulation simulate(const FamilyInfo& family, std::span<const Record> records,
                    const RunOptions& options, std::size_t in_flight);

}  // namespace ksweep::orchestrator
