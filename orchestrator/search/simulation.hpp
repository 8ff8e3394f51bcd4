#pragma once

#include "common/sweep/sweep.hpp"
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
                    const RunOptions& options, std::size_t in_flight,
                    std::vector<Prior> priors = {});

/// The recorded trials that a search is simulated on: those of the family on its first device
/// model, without the invalid ones. Throws if none has a time.
std::vector<Record> recorded_space(const Results& results, const std::string& family,
                                   std::vector<std::string>& warnings);

/// For each step, the geometric mean over the problems of the optimum's time divided by the best
/// time so far. It is 0 until every problem has a time.
std::vector<double> search_scores(const Simulation& simulation, const std::vector<Record>& records);

}  // namespace ksweep::orchestrator
