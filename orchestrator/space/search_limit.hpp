#pragma once

// Where constraints leave almost nothing of a space, the search for one point can be endless. Every
// such loop has a SearchLimit, which ends it on a stop signal, at the run's deadline, or after a
// time of its own.

#include <cmath>
#include <stdexcept>
#include <string>

#include "common/support/clock.hpp"
#include "common/support/error.hpp"

namespace ksweep::orchestrator {

/// No further point was found, although the space may have one.
class TooSparse : public Error {
 public:
  using Error::Error;
};

/// A stop signal has arrived. It is no Error, so that nothing on its way takes it for bad input.
class SearchStopped : public std::runtime_error {
 public:
  SearchStopped() : std::runtime_error("stopped by a signal") {}
};

/// While it lives, this thread's long searches end once `now_s` passes the deadline.
class SearchDeadline {
 public:
  explicit SearchDeadline(double deadline_s);
  SearchDeadline(const SearchDeadline&) = delete;
  SearchDeadline& operator=(const SearchDeadline&) = delete;
  ~SearchDeadline();

 private:
  double outer_s_;
};

/// The processor time that the search for a space's first point may take, or a count of its points.
inline constexpr double kLongestSearchS = 5;

class SearchLimit {
 public:
  /// It counts the thread's processor time, so a busy or suspended machine changes no outcome.
  explicit SearchLimit(double limit_s = INFINITY) : limit_s_(limit_s) {}

  /// Whether to give up. Throws SearchStopped after a stop signal. No search is ended in its first
  /// second, so even the shortest budget does not refuse an ordinary space.
  bool reached();
  /// The same for each step of a fast loop: it looks at the clocks only now and then.
  bool step() { return ++steps_ % kStepsPerLook == 0 && reached(); }

  /// Throws TooSparse, with the cause and the limit that ended the search.
  [[noreturn]] void give_up(const std::string& cause) const;

 private:
  static constexpr unsigned kStepsPerLook = 64;

  double limit_s_;
  double next_look_s_ = now_s() + 1;
  double first_cpu_s_ = NAN;
  unsigned steps_ = 0;
  bool reached_ = false, past_deadline_ = false;
};

}  // namespace ksweep::orchestrator
