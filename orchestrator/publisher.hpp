#pragma once

#include <functional>
#include <future>
#include <optional>

#include "results/result_store.hpp"

namespace ksweep::orchestrator {

/// Work that grows with the results, such as publishing, may take at most this share of the time.
inline constexpr double kBookkeepingShare = 0.05;

/// Keeps the result file up to date during a run. The file is written from a snapshot on another
/// thread, so that rank 0 goes on dealing trials. That thread calls neither MPI nor the clock.
class Publisher {
 public:
  /// `elapsed_s` gives the seconds since the start of the run.
  Publisher(const ResultStore& store, std::function<double()> elapsed_s)
      : store_(&store), elapsed_s_(std::move(elapsed_s)) {}

  /// Says that the results have changed since the last snapshot.
  void note_change() { changed_ = true; }
  /// Sets how long writing the file takes, and delays the next write in proportion.
  void assume_duration(double duration_s);
  /// Makes the next write due after this delay, however long it takes.
  void publish_after(double delay_s) { due_s_ = elapsed_s_() + delay_s; }

  /// Starts a write if one is due and none is under way. Throws if the last one has failed.
  void step(Results& results);
  /// Waits for the write that is under way, if any. Throws if it fails.
  void wait();
  /// Writes the file on the caller's thread.
  void publish_now(Results& results);

  [[nodiscard]] double duration_s() const { return duration_s_; }
  [[nodiscard]] bool has_published() const { return published_; }

 private:
  const ResultStore* store_;
  std::function<double()> elapsed_s_;
  double started_s_ = 0, duration_s_ = 0, due_s_ = 0;
  bool changed_ = true, published_ = false;
  std::optional<Results> snapshot_;
  std::future<void> writing_;  ///< Reads `snapshot_`. Its destructor waits, so it comes last.
};

}  // namespace ksweep::orchestrator
