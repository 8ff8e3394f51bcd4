#pragma once

#include <set>
#include <string>

namespace ksweep::orchestrator {

/// Writes to standard error during a run. On a terminal the progress is one line that is redrawn;
/// in a log it is a new line every `heartbeat_s`.
class ProgressDisplay {
 public:
  explicit ProgressDisplay(double heartbeat_s);

  /// Prints a message on a line of its own. The same text is shown only once.
  void say(const std::string& text);
  /// Whether `show` is due.
  [[nodiscard]] bool due(double elapsed_s) const { return elapsed_s >= next_s_; }
  void show(double elapsed_s, const std::string& text);
  /// Erases the progress line from a terminal.
  void clear();

 private:
  bool terminal_;
  double interval_s_;
  double next_s_;
  bool drawn_ = false;
  std::set<std::string> said_;
};

}  // namespace ksweep::orchestrator
