#pragma once

#include "analysis/study.hpp"

namespace ksweep {

/// The fewest configs that serve all problems of a view.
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

  const TrialGroup* view;
  std::size_t served = 0;     ///< The view's other problems have no config without split-K.
  std::vector<Pick> picks{};  ///< Those that serve the most first.
  bool smallest = true;
};

std::vector<Shortlist> make_shortlists(const TimedTrials& study, const Shortlist::Rule& rule);

}  // namespace ksweep
