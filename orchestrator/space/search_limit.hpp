#pragma once

// If the constraints exclude nearly all of a space, the search for one valid point can take
// forever. Every such loop has a SearchLimit, which ends it on a stop signal, at the run's
// deadline, or after a time limit of its own.

#include <cmath>
#include <stdexcept>
#include <string>

#include "common/support/clock.hpp"
#include "common/support/error.hpp"

namespace ksweep::orchestrator {

/// Thrown when a search gives up, although the space may hold more valid points.
class TooSparse : public Error {
 public:
  using Error::Error;
};

/// Thrown on a stop signal. It is not an Error, so that no handler mistakes it for bad input.
class SearchStopped : public std::runtime_error {
 public:
  SearchStopped() : std::runtime_error("stopped by a signal") {}
};

/// Sets the deadline, on the clock of `now_s`, for this thread's searches while the object lives.
class SearchDeadline {
 public:
  explicit SearchDeadline(double deadline_s);
  SearchDeadline(const SearchDeadline&) = delete;
  SearchDeadline& operator=(const SearchDeadline&) = delete;
  ~SearchDeadline();

 private:
  double outer_s_;
};

/// The CPU time allowed for finding the first point of a space, or for counting its points.
inline constexpr double kLongestSearchS = 5;

class SearchLimit {
 public:
  /// The limit is in the thread's CPU time, so a busy or suspended machine gives the same outcome.
  explicit SearchLimit(double limit_s = INFINITY) : limit_s_(limit_s) {}

  /// Whether to give up. Throws SearchStopped after a stop signal. No search is ended in its first
  /// second, so even the shortest budget does not refuse an ordinary space.
  bool reached();
  /// The same for the steps of a fast loop. It reads the clocks only every few steps.
  bool step() { return ++steps_ % kStepsPerCheck == 0 && reached(); }

  /// Throws TooSparse, with the cause and the limit that ended the search.
  [[noreturn]] void give_up(const std::string& cause) const;

 private:
  static constexpr unsigned kStepsPerCheck = 64;

  double limit_s_;
  double next_check_s_ = now_s() + 1;
  double first_cpu_s_ = NAN;
  unsigned steps_ = 0;
  bool reached_ = false, past_deadline_ = false;
};

}  // namespace ksweep::orchestrator
