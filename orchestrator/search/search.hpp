#pragma once

#include <deque>
#include <unordered_map>

#include "common/model/results.hpp"
#include "orchestrator/search/strategy.hpp"

namespace ksweep {

/// Draws from the sweep's strategy until `--trials` is met, passing over what earlier runs did.
///
/// A trial is asked for only while those that count and those in flight are fewer than the limit.
/// The sweep is then always the shortest start of the strategy's sequence that meets the limit,
/// however many ranks there are and wherever it was interrupted.
class Search {
 public:
  Search(const Space& space, const Results& results);

  /// Nothing if no trial may start until some in flight have ended.
  std::optional<Trial> next();
  void finished(TrialId id, Status status);

  /// Nothing is in flight, and `next` has nothing more to give.
  [[nodiscard]] bool over() const { return open_.empty() && in_flight_.empty(); }
  /// Trials of this sweep that an earlier run finished.
  [[nodiscard]] std::size_t resumed() const { return resumed_; }
  /// How many trials will count, if the space is large enough.
  [[nodiscard]] double limit() const;
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  /// The whole sweep, or one problem under --per-problem.
  struct Stream {
    std::unique_ptr<Strategy> strategy;
    std::int64_t counted = 0;
    std::int64_t inapplicable = 0;
    std::int64_t in_flight = 0;
    bool open = true;  ///< It is in `open_`.
  };

  void list_problems();
  /// How the trial ended, unless it has yet to run or is to run again.
  [[nodiscard]] std::optional<Status> done(TrialId id) const;
  [[nodiscard]] bool wants_more(const Stream& stream) const;
  [[nodiscard]] bool hopeless(const Stream& stream) const;
  void close(std::size_t index);
  static void count(Stream& stream, Status status);

  const Space* space_;
  const Results* results_;
  std::int64_t trials_;
  std::int64_t retry_before_;  ///< The first run whose results `--retry` leaves alone.
  std::vector<Pinned> problems_;
  std::vector<Stream> streams_;
  std::deque<std::size_t> open_;
  std::unordered_map<TrialId, std::size_t> in_flight_;
  std::size_t resumed_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace ksweep
