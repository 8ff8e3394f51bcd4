// Which trial is the best of its problem: the rankings, and the part of Results that reads finals.

#include "results/ranking.hpp"

#include <algorithm>

#include "results/results.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kMaxFinalists = 4;
/// A finalist's score is at most this share above the best.
constexpr double kFinalistMargin = 0.15;

bool all_finalists_ran(const Retiming& final) {
  return std::ranges::none_of(final.entries, &Retiming::Entry::refused);
}

}  // namespace

void ProblemRanking::add(const TimedTrial& trial) {
  if (trials++ == 0) first = trial.id;
  if (std::isnan(trial.score)) return;
  if (!fastest.empty() && fastest.front().unchecked != trial.unchecked) {
    if (trial.unchecked) return;
    fastest.clear();
    timed = 0;
  }
  ++timed;
  const auto order = [](const TimedTrial& each) { return std::pair(each.score, each.id); };
  fastest.insert(std::ranges::upper_bound(fastest, order(trial), {}, order), trial);
  if (fastest.size() > kMaxFinalists) fastest.pop_back();
}

std::vector<ProblemRanking::TimedTrial> ProblemRanking::finalists() const {
  std::vector<TimedTrial> close = fastest;
  std::erase_if(close, [&](const TimedTrial& trial) {
    const double best = fastest.front().score;
    return trial.score > best + (kFinalistMargin * std::abs(best));
  });
  return close;
}

void Results::add(const Retiming& final) {
  static_cast<void>(worker(final.run, final.rank));
  const auto when = [](const Retiming& f) { return std::pair(f.run, f.finished_s); };
  const auto is_later = [&](const Retiming::Entry& entry) {
    const auto known = final_of_.find(entry.id);
    return known == final_of_.end() || when(finals_[known->second]) < when(final);
  };
  if (std::ranges::none_of(final.entries, is_later)) return;
  finals_.push_back(final);
  for (const Retiming::Entry& entry : final.entries) {
    if (is_later(entry)) final_of_[entry.id] = finals_.size() - 1;
  }
}

const Retiming* Results::final_of(TrialId id) const {
  const auto found = final_of_.find(id);
  if (found == final_of_.end() || !status(id)) return nullptr;
  const Retiming& final = finals_[found->second];
  if (final.run < run_of(id)) return nullptr;
  const bool outdated = final.run > run_of(id) && !outdated_origins_.empty() &&
                        outdated_origins_.contains({final.run, final.rank, get(id).family});
  return outdated ? nullptr : &final;
}

const Retiming::Entry* Results::retimed(TrialId id) const {
  const Retiming* final = final_of(id);
  return final == nullptr ? nullptr : &*std::ranges::find(final->entries, id, &Retiming::Entry::id);
}

const Retiming* Results::common_final(
    const std::vector<ProblemRanking::TimedTrial>& finalists) const {
  const Retiming* first = final_of(finalists.front().id);
  const auto took_part = [&](const auto& trial) { return final_of(trial.id) == first; };
  return std::ranges::all_of(finalists, took_part) ? first : nullptr;
}

bool Results::needs_final(const ProblemRanking& ranking) const {
  if (ranking.timed < 2) return false;
  const Retiming* final = common_final(ranking.finalists());
  return final == nullptr || (!all_finalists_ran(*final) && final->run < runs_.back().index);
}

std::optional<Winner> Results::winner(const ProblemRanking& ranking) const {
  const auto finalists = ranking.finalists();
  if (finalists.empty()) return std::nullopt;
  // A final that was short of time has the sweep's best trial, but perhaps not all the others.
  const Retiming* final = final_of(finalists.front().id);
  if (final == nullptr || !all_finalists_ran(*final)) return Winner{finalists.front().id, nullptr};
  std::optional<Winner> best;
  for (const ProblemRanking::TimedTrial& trial : finalists) {
    if (final_of(trial.id) != final) continue;
    const Retiming::Entry* entry = retimed(trial.id);
    if (!std::isnan(entry->score()) && (!best || entry->score() < best->retimed->score()))
      best = {trial.id, entry};
  }
  return best;
}

}  // namespace ksweep
