#pragma once

#include <set>
#include <string>

namespace ksweep::orchestrator {

/// Standard error during a run: one line that is redrawn on a terminal, or a heartbeat in a log.
class ProgressDisplay {
 public:
  explicit ProgressDisplay(double heartbeat_s);

  /// A line of its own. The same text is shown only once.
  void say(const std::string& text);
  /// Whether `show` is due.
  [[nodiscard]] bool due(double elapsed_s) const { return elapsed_s >= next_s_; }
  void show(double elapsed_s, const std::string& text);
  void clear();

 private:
  bool terminal_;
  double interval_s_;
  double next_s_;
  bool drawn_ = false;
  std::set<std::string> said_;
};

}  // namespace ksweep::orchestrator
