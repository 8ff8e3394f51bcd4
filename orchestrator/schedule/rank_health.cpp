#include "orchestrator/schedule/rank_health.hpp"

#include <algorithm>

namespace ksweep::orchestrator {

std::size_t RankHealth::count(State state) const {
  return static_cast<std::size_t>(std::ranges::count(ranks_, state, &Rank::state));
}

std::vector<std::size_t> RankHealth::silent(State state, double since_s) const {
  std::vector<std::size_t> found;
  for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
    if (ranks_[rank].state == state && ranks_[rank].heard_s < since_s) found.push_back(rank);
  }
  return found;
}

}  // namespace ksweep::orchestrator
