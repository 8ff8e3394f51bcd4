#pragma once

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "orchestrator/search/strategy.hpp"
#include "results/results.hpp"

namespace ksweep::orchestrator {

/// Draws from the sweep's strategy until `--trials` is met, passing over what earlier runs did.
///
/// A trial is asked for only while those that count and those in flight are fewer than the limit.
/// Unless the strategy learns, the sweep is then always the shortest start of its sequence that
/// meets the limit, however many ranks there are and wherever it was interrupted.
class Search {
 public:
  /// `width` is how many trials keep the job's compilers and devices busy.
  Search(const Space& space, const Results& results, std::size_t width = 1);

  /// Nothing if no trial may start until some in flight have ended.
  std::optional<Trial> next();
  /// `model` is that of the device that ran it.
  void finished(const Record& record, const std::string& model = {});

  /// What comes next depends on the results, so little should be drawn ahead.
  [[nodiscard]] bool adapts() const { return learns_ || options().tuning; }
  /// Among several searches, the one with the highest should give the next trial.
  [[nodiscard]] double urgency() const;
  /// Nothing is in flight, and `next` has nothing more to give.
  [[nodiscard]] bool over() const {
    return in_flight_.empty() && (open_.empty() || counted_ >= total_limit_);
  }
  /// Trials of this sweep that an earlier run finished.
  [[nodiscard]] std::size_t resumed() const { return resumed_; }
  /// How many trials will count, if the space is large enough.
  [[nodiscard]] double limit() const;
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  /// The whole sweep, or one problem.
  struct Stream {
    std::vector<PartialPoint> entries{};  ///< Of one problem.
    double calls = 0;
    double best_us = NAN;
    std::unique_ptr<Strategy> strategy{};
    std::vector<Trial> first{};  ///< Ahead of the strategy's: the default config, and retries.
    std::unordered_set<TrialId> firsts{};  ///< Those, and the ones that were counted at the start.
    std::int64_t counted = 0;
    std::int64_t inapplicable = 0;
    std::int64_t in_flight = 0;
    double place = NAN;  ///< In `open_`, if it is there.

    [[nodiscard]] std::int64_t asked() const { return counted + inapplicable + in_flight; }
  };

  [[nodiscard]] const RunOptions& options() const { return space_->sweep().options; }
  void list_problems();
  void put_defaults_first();
  void learn_from_results();
  /// How the trial ended, unless it has yet to run or is to run again.
  [[nodiscard]] std::optional<Status> done(TrialId id) const;
  /// How many more trials it may have in flight now.
  [[nodiscard]] std::int64_t room(const Stream& stream) const;
  [[nodiscard]] bool hopeless(const Stream& stream) const;
  [[nodiscard]] double urgency(std::size_t index) const;
  void requeue(std::size_t index);
  std::optional<Trial> ask(std::size_t index);
  void close(std::size_t index);
  void take(Stream& stream, const Record& record, const std::string& model);

  const Space* space_;
  const Results* results_;
  std::size_t width_;
  bool learns_;
  std::int64_t stream_limit_ = INT64_MAX, total_limit_ = INT64_MAX;
  std::int64_t counted_ = 0;
  std::int64_t retry_before_;  ///< The first run whose results `--retry` leaves alone.
  std::vector<Stream> streams_;
  std::unordered_map<std::uint64_t, std::size_t> stream_of_;  ///< By problem.
  std::set<std::pair<double, std::size_t>> open_;             ///< The most urgent first.
  std::size_t current_ = 0;
  std::int64_t batch_ = 0;  ///< What is left of the current stream's turn.
  std::unordered_map<TrialId, std::size_t> in_flight_;
  std::size_t resumed_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace ksweep::orchestrator
