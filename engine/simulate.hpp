#pragma once

#include "engine/warn.hpp"
#include "orchestrator/search/simulation.hpp"

namespace ksweep::engine {

/// The recorded trials that a search is simulated on: those of the family on its first device
/// model, without the invalid ones. Throws if none has a time.
std::vector<Record> recorded_space(const Results& results, const std::string& family,
                                   const Warn& warn);

/// For each step, the geometric mean over the problems of the optimum's time divided by the best
/// time so far. It is 0 until every problem has a time.
std::vector<double> search_scores(const orchestrator::Simulation& simulation,
                                  const std::vector<Record>& records);

}  // namespace ksweep::engine
