#pragma once

#include <functional>

#include "analysis/winners.hpp"
#include "common/protocol/replacement.hpp"
#include "results/untuned_share.hpp"

namespace ksweep {

/// The default config of a problem, if it has one.
using DefaultConfig =
    std::function<std::optional<Point>(const Family&, const DeviceFacts&, const Point& problem)>;

/// How one problem ended on one device model, with the times to compare it with.
struct TunedProblem {
  const Family* family;  ///< The operation's built-in kernel, if the file has it.
  Point problem;
  double calls = 1;
  /// Of the kernel that won, among all but the vendors' algorithms. Empty if none ran.
  std::optional<ProblemSummary> summary{};
  std::optional<ProblemSummary> best{};           ///< Among all, or the kernel if it ties.
  std::vector<ProblemSummary> implementations{};  ///< Of each that ran.
  std::size_t trials = 0;                         ///< Of all those.
  double default_us = NAN;
  /// The vendor's library that the application calls. Its time is that of the recorded algorithm,
  /// or else of the library's first choice.
  std::string baseline{};
  double baseline_us = NAN;
  TrialId baseline_trial = 0;
  std::string baseline_trouble{};  ///< Why the baseline has no time.
  std::optional<Replacement> replacement{};

  [[nodiscard]] bool is_solved() const { return best && best->time_us > 0; }
  /// The best kernel's time.
  [[nodiscard]] double time_us() const { return summary ? summary->time_us : NAN; }
  /// What gains are measured against: the baseline, or without one the default config.
  [[nodiscard]] double before_us() const { return baseline_us > 0 ? baseline_us : default_us; }
  /// The time of what the application should run, and the name of that; `-` if there is nothing.
  [[nodiscard]] double after_us() const;
  [[nodiscard]] std::string use() const;
  /// The problem's short form, and why it has no winner if it has none.
  [[nodiscard]] std::string describe() const;
};

/// Times before and after tuning, weighted by calls, over the problems that have both.
struct WeightedTimes {
  double before_us = 0, after_us = 0;
  std::size_t problems = 0, replaced = 0;

  void add(const TunedProblem& tuned);
  [[nodiscard]] double gain() const { return before_us / after_us; }
};

/// The problems of a result file, each with its winner. The problems that `tune` was last given are
/// weighted by their calls.
class TuneSummary {
 public:
  struct Device {
    DeviceFacts facts;
    std::vector<TunedProblem> problems{};  ///< Those without a winner, then by calls times time.
    /// Of the problems that have a baseline, and of the others.
    WeightedTimes against_baseline{}, against_default{};

    /// Sentences on what `exec` would save in all, and in a step; empty without a baseline.
    [[nodiscard]] std::string describe_saving() const;
  };

  TuneSummary(const Results& results, const DefaultConfig& default_config);
  TuneSummary(const TuneSummary&) = delete;
  TuneSummary& operator=(const TuneSummary&) = delete;

  /// The tables of `tune`, each cut after `most` rows.
  [[nodiscard]] std::string text(std::size_t most) const;
  /// The problems that have no winner on any device.
  [[nodiscard]] std::size_t unsolved() const;

  std::vector<Device> devices;
  /// The logs' calls that gave no problem, or whose problem has no winner on any device. Nothing if
  /// the file does not tell.
  std::optional<UntunedShare> untuned;

 private:
  std::map<std::string, Family> families_;
};

/// Whether `tune` made the file's last run.
bool is_tuning(const Results& results);

}  // namespace ksweep
