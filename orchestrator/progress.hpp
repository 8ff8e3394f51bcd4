#pragma once

#include <set>
#include <string>

#include "common/sweep/run_options.hpp"

namespace ksweep::orchestrator {

/// Writes to standard error during a run. On a terminal the progress is one line that is redrawn;
/// in a log it is a new line every `--heartbeat`; with `--events` it is JSON, for another program.
class ProgressDisplay {
 public:
  explicit ProgressDisplay(const RunOptions& options);

  /// Prints a message on a line of its own. The same text is shown only once.
  void say(const std::string& text);
  /// Whether `show` is due.
  [[nodiscard]] bool due(double elapsed_s) const { return elapsed_s >= next_s_; }
  /// `done` is a share from 0 to 1, or NaN if the end is not known.
  void show(double elapsed_s, double done, const std::string& text);
  /// Marks the end of the run.
  void finish();

 private:
  void clear();

  bool events_;
  bool terminal_;
  double interval_s_;
  double next_s_;
  bool drawn_ = false;
  std::set<std::string> said_;
};

}  // namespace ksweep::orchestrator
