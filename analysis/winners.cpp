#include "analysis/winners.hpp"

#include <algorithm>

#include "common/support/statistics.hpp"

namespace ksweep {
namespace {

bool before(const Value& a, const Value& b) {
  return a.is_number() && b.is_number() ? a.real() < b.real() : a.repr() < b.repr();
}

}  // namespace

std::map<std::pair<std::string, std::string>, std::vector<ProblemSummary>> problem_summaries(
    const Results& results) {
  std::map<std::pair<std::string, std::string>, std::vector<ProblemSummary>> all;
  for (const ProblemRanking& ranking : results.rankings()) {
    if (ranking.trials == 0) continue;
    const std::optional<Winner> winner = results.winner(ranking);
    ProblemSummary summary{results.get(winner ? winner->id : ranking.first), ranking.trials,
                           winner.has_value()};
    if (winner) {
      summary.retimed = winner->retimed != nullptr;
      summary.time_us = summary.retimed ? winner->retimed->time_us : summary.record.time_us;
      summary.score = summary.retimed ? winner->retimed->score() : summary.record.score();
      summary.spread = summarise(summary.retimed ? winner->retimed->samples_us
                                                 : summary.record.outcome.samples_us)
                           .spread;
    }
    auto& group = all[{summary.record.family, results.worker(summary.record).device.model()}];
    group.push_back(std::move(summary));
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
