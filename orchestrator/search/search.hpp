#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "orchestrator/search/prospects.hpp"
#include "orchestrator/search/strategy.hpp"
#include "results/results.hpp"

namespace ksweep::orchestrator {

/// Takes trials from the strategy until `--trials` is met, skipping those of earlier runs.
///
/// A trial is requested only while the counted and in-flight trials together are below the limit.
/// Unless the strategy learns, the sweep is therefore always the shortest prefix of the strategy's
/// sequence that meets the limit, however many ranks there are and wherever it was interrupted.
class Search {
 public:
  /// `pipeline_capacity` is the number of trials that keeps the job's compilers and devices busy.
  Search(const Space& space, const Results& results, std::size_t pipeline_capacity = 1);

  /// The next trial to run, or nothing if none may start until some in flight have ended.
  std::optional<Trial> next();
  /// For how long a trial that is in flight should survey the vendor's other algorithms.
  [[nodiscard]] double survey_s(TrialId id) const { return in_flight_.at(id).survey_s; }
  /// Takes the result of any family's trial. `model` is the model of the device that ran it.
  void finished(const Record& record, const std::string& model = {});

  /// Whether the next trials depend on the results, so that few should be drawn ahead.
  [[nodiscard]] bool adapts() const { return traits_.learns || options().tuning; }
  /// Of several searches, the one with the highest value should give the next trial.
  [[nodiscard]] double priority() const;
  /// The highest priority among the problems that wait only because each has a whole pipeline of
  /// trials in flight. Under a time budget, a trial of lower priority would only delay them.
  [[nodiscard]] double waiting_priority() const;
  [[nodiscard]] std::size_t in_flight() const { return in_flight_.size(); }
  /// Whether nothing is in flight and `next` has no more trials to give.
  [[nodiscard]] bool over() const {
    return in_flight_.empty() && (queue_.empty() || counted_ >= total_limit_);
  }
  /// The number of this sweep's trials that earlier runs finished.
  [[nodiscard]] std::size_t resumed() const { return resumed_; }
  /// How many trials will count, if the space is large enough.
  [[nodiscard]] double limit() const;
  /// Whether some problem gets no more trials only because they are unlikely to pay.
  [[nodiscard]] bool has_settled_problem() const;
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  /// The search of one problem, or of the whole sweep if it is not searched problem by problem.
  struct ProblemSearch {
    std::vector<PartialPoint> entries{};  ///< The problem's entries in the sweep's list.
    Prospects prospects{};
    std::unique_ptr<Strategy> strategy{};
    /// Trials that go before the strategy's: the default config, and retries.
    std::vector<Trial> priority_trials{};
    /// What earlier trials have proposed, by their rough times. These go before the strategy's too.
    std::multimap<double, Trial> proposed{};
    /// Ids that the strategy must skip: `priority_trials`, and trials loaded from an earlier run.
    std::unordered_set<TrialId> already_issued{};
    std::int64_t counted = 0;
    std::int64_t inapplicable = 0;
    std::int64_t in_flight = 0;
    double queue_key = NAN;  ///< Its key in `queue_`; NaN while it is not queued.

    [[nodiscard]] std::int64_t issued() const { return counted + inapplicable + in_flight; }
  };

  struct InFlight {
    std::size_t search;
    double survey_s;
  };

  [[nodiscard]] const RunOptions& options() const { return space_->sweep().options; }
  /// Whether the problems and implementations compete for a time budget.
  [[nodiscard]] bool shares_time() const { return options().tuning && options().time_s; }
  void list_problems();
  void put_defaults_first();
  void learn_from_results();
  /// The trial's status in an earlier run, unless it has yet to run or must run again.
  [[nodiscard]] std::optional<Status> earlier_status(TrialId id) const;
  /// How many more trials the search may have in flight now.
  [[nodiscard]] std::int64_t free_slots(const ProblemSearch& search) const;
  [[nodiscard]] bool too_many_invalid(const ProblemSearch& search) const;
  [[nodiscard]] bool is_settled(const ProblemSearch& search) const;
  /// The time that the application would save if the search's next proposal is as fast as its
  /// survey found; 0 if it should wait for its turn like any other trial.
  [[nodiscard]] static double promised_gain(const ProblemSearch& search);
  [[nodiscard]] double priority_of(std::size_t index) const;
  void requeue(std::size_t index);
  std::optional<Trial> next_of(std::size_t index);
  void take_proposals(ProblemSearch& search, const Record& record) const;
  void end_search(std::size_t index);
  void count_earlier(ProblemSearch& search, const Record& record, const std::string& model);
  void count_result(ProblemSearch& search, const Record& record, const std::string& model);

  const Space* space_;
  const Results* results_;
  std::size_t pipeline_capacity_;
  StrategyTraits traits_;
  std::int64_t per_search_limit_ = INT64_MAX, total_limit_ = INT64_MAX;
  std::int64_t counted_ = 0;
  double survey_s_ = 0;        ///< The length of a survey; 0 unless the family is a vendor's.
  std::int64_t retry_before_;  ///< The first run whose results `--retry` leaves alone.
  std::vector<ProblemSearch> searches_;
  std::unordered_map<std::uint64_t, std::size_t> search_of_problem_;  ///< By the problem's hash.
  /// The searches that can give a trial, highest priority first.
  std::set<std::pair<double, std::size_t>> queue_;
  std::set<std::size_t> full_;  ///< The searches that `waiting_priority` is about.
  std::size_t current_ = 0;
  std::int64_t batch_left_ = 0;  ///< The trials left in the turn of the search at `current_`.
  std::unordered_map<TrialId, InFlight> in_flight_;
  std::size_t resumed_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace ksweep::orchestrator
