#pragma once

// Finds the configs that a family's `estimate` holds to be the fastest.

#include "orchestrator/search/bayesian/config_encoder.hpp"

namespace ksweep::orchestrator::bayesian {

/// The family's estimate at the point in `scope`. Throws unless it is a number that is 0 or more.
double estimate_at(const Family& family, Scope& scope);

struct Guess {
  Point config;
  double estimate;
};

/// Valid configs of low estimate, the lowest first. They are found by descending from the best of
/// `seeds`, which must be valid, so the cost is bounded in any space. `scope` holds the problem.
std::vector<Guess> lowest_estimates(const Space& space, const PartialPoint& pinned, Scope& scope,
                                    std::vector<Guess> seeds, const ConfigEncoder& encoder,
                                    Random& random);

/// Up to `count` of the guesses, the lowest first. An estimate is rough, so after that a config
/// that is unlike the earlier picks may go before a slightly lower one.
std::vector<Point> diverse_picks(std::vector<Guess> guesses, std::size_t count);

}  // namespace ksweep::orchestrator::bayesian
