#pragma once

#include <cstddef>
#include <vector>

#include "analysis/timed_trials.hpp"

namespace ksweep {

struct Cover {
  std::vector<std::size_t> picks;
  bool smallest = false;  ///< False if time ran out before that was proved.
};

/// Finds the fewest items such that each need, a list of items, has at least one of them. No need
/// may be empty. It runs the solver `cbc`.
Cover smallest_cover(const std::vector<std::vector<std::size_t>>& needs, double limit_s);

/// The fewest configs that serve all problems of a group.
struct Shortlist {
  struct Rule {
    double threshold = 0.93;  ///< A config serves a problem with this share of its best speed.
    bool split_k = true;
    double limit_s = 60;
  };
  struct Pick {
    Point config;
    std::size_t serves = 0;
  };

  const TrialGroup* group;
  std::size_t served = 0;     ///< The other problems have only split-K configs.
  std::vector<Pick> picks{};  ///< Those that serve the most problems come first.
  bool smallest = true;
};

std::vector<Shortlist> make_shortlists(const TimedTrials& timed, const Shortlist::Rule& rule);

}  // namespace ksweep
