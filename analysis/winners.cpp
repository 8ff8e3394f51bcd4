#include "analysis/winners.hpp"

#include <algorithm>

#include "common/support/statistics.hpp"

namespace ksweep {
namespace {

bool before(const Value& a, const Value& b) {
  return a.is_number() && b.is_number() ? a.real() < b.real() : a.repr() < b.repr();
}

}  // namespace

std::map<std::pair<std::string, std::string>, std::vector<ProblemSummary>> standings(
    const Results& results) {
  std::map<std::pair<std::string, std::string>, std::vector<ProblemSummary>> all;
  for (const ProblemRanking& ranking : results.rankings()) {
    if (ranking.trials == 0) continue;
    const std::optional<Winner> winner = results.winner(ranking);
    ProblemSummary standing{results.get(winner ? winner->id : ranking.first), ranking.trials,
                            winner.has_value()};
    if (winner) {
      standing.retimed = winner->retimed != nullptr;
      standing.time_us = standing.retimed ? winner->retimed->time_us : standing.record.time_us;
      standing.spread = summarise(standing.retimed ? winner->retimed->samples_us
                                                   : standing.record.outcome.samples_us)
                            .spread;
    }
    auto& group = all[{standing.record.family, results.worker(standing.record).device.model()}];
    group.push_back(std::move(standing));
  }
  for (auto& [key, group] : all) {
    std::ranges::sort(group, [](const ProblemSummary& a, const ProblemSummary& b) {
      return std::ranges::lexicographical_compare(a.record.trial.problem, b.record.trial.problem,
                                                  before);
    });
  }
  return all;
}

}  // namespace ksweep
