#include "orchestrator/schedule/retiming.hpp"

#include <algorithm>
#include <numeric>

#include "common/protocol/measured.hpp"
#include "common/protocol/rank_messages.hpp"

namespace ksweep::orchestrator {
namespace {

/// An implementation that is this far behind another cannot win, and would take most of the time.
constexpr double kHopelessRatio = 2;
/// One that is this far behind is unlikely to win, so a short final may leave it out.
constexpr double kUnlikelyRatio = 1.15;
/// With one turn each, a drift would fall on one finalist alone.
constexpr int kFewestTurns = 2;
/// The checks of a trial take about as long as this many of its samples.
constexpr double kSamplesPerChecks = 4;
/// Finals are planned for this share of the time that is left, since one that is cut off is lost.
constexpr double kPlannedShare = 0.9;

/// Bounds on how long a trial's turn in a final holds the device.
struct TurnLength {
  double least_s, most_s;
};

/// A turn has no survey, and may have fewer samples than the trial.
TurnLength turn_like(const Record& record) {
  const double executions =
      static_cast<double>(record.outcome.samples_us.size()) + kSamplesPerChecks;
  const double repeated = std::min(executions, kSamplesPerTurn + kSamplesPerChecks);
  const double most_s = own_run_s(record) * repeated / executions;
  return {std::fmin(repeated * record.time_us * 1e-6, most_s), most_s};
}

}  // namespace

RetimingSchedule::RetimingSchedule(const Results& results, std::vector<std::string> models,
                                   Operations operations, Baselines baselines, Calls calls)
    : results_(&results),
      interrupted_(results),
      models_(std::move(models)),
      operations_(std::move(operations)),
      baselines_(std::move(baselines)),
      calls_(std::move(calls)),
      held_(models_.size()),
      absent_(models_.size()) {}

const std::deque<RetimingSchedule::Problem>& RetimingSchedule::problems() const {
  for (; rankings_seen_ < results_->rankings().size(); ++rankings_seen_)
    unsorted_.push_back(&results_->rankings()[rankings_seen_]);
  for (const ProblemRanking* ranking : std::exchange(unsorted_, {})) {
    // If all its trials are outside the sweep, it has no record yet that tells its problem.
    if (ranking->trials == 0) {
      unsorted_.push_back(ranking);
      continue;
    }
    const Record first = results_->get(ranking->first);
    const auto operation = operations_.find(first.family);
    if (operation == operations_.end()) continue;
    const std::string model = results_->worker(first).device.model();
    Problem*& problem = problem_of_[{model, operation->second, hash_point(first.trial.problem)}];
    if (problem == nullptr) problem = &problems_.emplace_back(Problem{model});
    problem->rankings.push_back(ranking);
    const std::pair key(first.family, hash_point(first.trial.problem));
    if (baselines_.contains(key)) problem->baselines.push_back(baselines_.at(key));
    if (calls_.contains(key)) problem->calls = calls_.at(key);
  }
  return problems_;
}

RetimingSchedule::Finalists RetimingSchedule::finalists(const Problem& problem) const {
  Finalists all;
  bool needed = false;
  double best = INFINITY;
  for (const ProblemRanking* ranking : problem.rankings) {
    if (!ranking->fastest.empty() && !ranking->fastest.front().unchecked)
      best = std::min(best, ranking->fastest.front().score);
  }
  for (const ProblemRanking* ranking : problem.rankings) {
    if (!ranking->fastest.empty() && std::isfinite(best) &&
        score_ratio(ranking->fastest.front().score, best) > kHopelessRatio)
      continue;
    std::ranges::copy(ranking->finalists(), std::back_inserter(all));
    needed = needed || results_->needs_final(*ranking);
  }
  for (const TrialId id : problem.baselines) {
    if (!is_timed(results_->status(id).value_or(Status::invalid)) ||
        std::ranges::count(all, id, &ProblemRanking::TimedTrial::id) > 0)
      continue;
    const Record record = results_->get(id);
    if (results_->worker(record).device.model() == problem.model)
      all.push_back({id, record.score(), record.outcome.status == Status::unchecked});
  }
  if (shortened_.contains(&problem) && !all.empty() &&
      results_->common_final(leaders(problem, all)) != nullptr)
    return {};
  return needed || (all.size() > 1 && results_->common_final(all) == nullptr) ? all : Finalists{};
}

RetimingSchedule::Finalists RetimingSchedule::leaders(const Problem& problem, Finalists finalists) {
  double best = INFINITY;
  for (const auto& trial : finalists) {
    if (!trial.unchecked) best = std::min(best, trial.score);
  }
  std::erase_if(finalists, [&](const ProblemRanking::TimedTrial& trial) {
    const auto is_led = [&](const ProblemRanking* ranking) {
      return !ranking->fastest.empty() && ranking->fastest.front().id == trial.id;
    };
    return std::ranges::count(problem.baselines, trial.id) == 0 &&
           (std::ranges::none_of(problem.rankings, is_led) ||
            score_ratio(trial.score, best) > kUnlikelyRatio);
  });
  return finalists;
}

/// A trial may have held the device for work that no turn repeats, such as the problem's reference
/// or loading a library. So a turn is taken to be as long as a typical good trial of the
/// implementation whose trials were the shortest, unless the finalist's executions alone take
/// longer.
double RetimingSchedule::round_s(const Problem& problem, const Finalists& trials) const {
  if (trials.empty()) return 0;
  double typical_s = INFINITY;
  for (const ProblemRanking* ranking : problem.rankings) {
    std::vector<double> turns_s;
    for (const auto& trial : ranking->fastest)
      turns_s.push_back(turn_like(results_->get(trial.id)).most_s);
    if (turns_s.empty()) continue;
    std::ranges::sort(turns_s);
    typical_s = std::min(typical_s, turns_s[(turns_s.size() - 1) / 2]);
  }
  double sum_s = 0;
  for (const auto& trial : trials)
    sum_s += std::max(std::isfinite(typical_s) ? typical_s : 0,
                      turn_like(results_->get(trial.id)).least_s);
  return sum_s;
}

double RetimingSchedule::whole_s(const Problem& problem) const {
  return kFinalTurns * round_s(problem, finalists(problem));
}

/// The problems that take most of the application's time go first. A problem with a finalist that
/// must run alone waits until no other is left.
void RetimingSchedule::refill() {
  queues_.clear();
  const Problem* alone = nullptr;
  const auto must_run_alone = [&](const auto& trial) {
    return interrupted_.must_run_alone(trial.id);
  };
  std::multimap<double, const Problem*, std::greater<>> by_time;
  for (const Problem& problem : problems()) {
    const Finalists trials = finalists(problem);
    if (trials.empty() || !has_worker(problem.model)) continue;
    if (std::ranges::any_of(trials, must_run_alone)) {
      alone = &problem;
    } else {
      by_time.emplace(problem.calls * trials.front().score, &problem);
    }
  }
  if (by_time.empty() && alone != nullptr) by_time.emplace(0, alone);
  for (const auto& [time, problem] : by_time) {
    Queue& queue = queues_[problem->model];
    queue.whole_s += queue.problems.emplace_back(Waiting{problem, whole_s(*problem)}).whole_s;
  }
}

bool RetimingSchedule::has_worker(const std::string& model) const {
  for (std::size_t worker = 0; worker < models_.size(); ++worker) {
    if (!absent_[worker] && models_[worker] == model) return true;
  }
  return false;
}

double RetimingSchedule::affordable_share(const std::string& model, double left_s) const {
  const Queue& queue = queues_.at(model);
  const double planned_s = kPlannedShare * left_s;
  double free_s = 0;
  for (std::size_t worker = 0; worker < models_.size(); ++worker) {
    if (!absent_[worker] && models_[worker] == model)
      free_s += planned_s - std::reduce(held_[worker].begin(), held_[worker].end());
  }
  const double next_s = queue.problems.front().whole_s;
  if (next_s == 0) return 1;
  return std::clamp(std::min(free_s / std::max(queue.whole_s, next_s), planned_s / next_s), 0.0,
                    1.0);
}

/// A final is shortened by leaving out its slowest finalists, and only then by fewer turns.
RetimingSchedule::Assign RetimingSchedule::plan(std::size_t worker, const Waiting& waiting,
                                                double share) {
  Finalists trials = finalists(*waiting.problem);
  const auto affordable = static_cast<std::size_t>(share * static_cast<double>(trials.size()));
  const Finalists needed = leaders(*waiting.problem, trials);
  const std::size_t count = std::max({affordable, needed.size(), std::size_t{2}});
  if (count < trials.size()) {
    std::ranges::stable_sort(trials, {}, [&](const ProblemRanking::TimedTrial& trial) {
      return std::pair(std::ranges::count(needed, trial.id, &ProblemRanking::TimedTrial::id) == 0,
                       trial.score);
    });
    trials.resize(count);
    shortened_.insert(waiting.problem);
  }
  const double one_round_s = round_s(*waiting.problem, trials);
  const double turns = share < 1 && one_round_s > 0
                           ? std::clamp<double>(std::round(share * waiting.whole_s / one_round_s),
                                                kFewestTurns, kFinalTurns)
                           : kFinalTurns;
  held_[worker].push_back(turns * one_round_s);
  Assign assigned{worker, {}, static_cast<std::size_t>(turns)};
  for (const auto& trial : trials) assigned.finalists.push_back(results_->get(trial.id));
  return assigned;
}

std::vector<RetimingSchedule::Assign> RetimingSchedule::assign(double left_s) {
  // One runs while the next one's binaries are fetched.
  constexpr std::size_t kHeldByWorker = 2;
  if (assigned_ == 0) refill();
  std::vector<Assign> result;
  for (std::size_t most = 1; most <= kHeldByWorker; ++most) {
    for (std::size_t worker = 0; worker < models_.size(); ++worker) {
      Queue& queue = queues_[models_[worker]];
      while (!queue.problems.empty() && finalists(*queue.problems.front().problem).empty())
        queue.pop();
      if (queue.problems.empty() || absent_[worker] || held_[worker].size() >= most) continue;
      result.push_back(
          plan(worker, queue.problems.front(), affordable_share(models_[worker], left_s)));
      queue.pop();
      ++assigned_;
    }
  }
  return result;
}

void RetimingSchedule::finished(std::size_t worker) {
  held_[worker].pop_front();
  --assigned_;
}

void RetimingSchedule::dismiss(std::size_t worker) {
  assigned_ -= std::exchange(held_[worker], {}).size();
  absent_[worker] = true;
}

double RetimingSchedule::estimate_s() const {
  double total_s = 0;
  double longest_s = 0;
  for (const Problem& problem : problems()) {
    const double own_s = whole_s(problem);
    total_s += own_s;
    longest_s = std::max(longest_s, own_s);
  }
  return ((total_s - longest_s) / static_cast<double>(models_.size())) + longest_s;
}

}  // namespace ksweep::orchestrator
