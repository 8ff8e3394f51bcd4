#pragma once

#include <functional>

#include "analysis/winners.hpp"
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
  /// Of the implementation that won. Empty if no trial of the problem ran.
  std::optional<ProblemSummary> summary{};
  std::vector<ProblemSummary> implementations{};  ///< Of each that ran, apart from the vendor's.
  std::size_t trials = 0;                         ///< Of all those.
  double default_us = NAN;
  std::string baseline{};
  double baseline_us = NAN;
  std::string baseline_trouble{};  ///< Why the baseline has no time.

  [[nodiscard]] double time_us() const { return summary ? summary->time_us : NAN; }
  /// The problem's short form, and why it has no winner if it has none.
  [[nodiscard]] std::string describe() const;
};

/// The tuned kernels' times and another's, weighted by calls, over the problems that have both.
struct WeightedTimes {
  double other_us = 0, tuned_us = 0, best_us = 0;
  std::size_t problems = 0, wins = 0;

  void add(const TunedProblem& tuned, double time_us);
};

/// The problems of a result file, each with its winner. The problems that `tune` was last given are
/// weighted by their calls.
class TuneSummary {
 public:
  struct Device {
    DeviceFacts facts;
    std::vector<TunedProblem> problems{};  ///< Those without a winner, then by calls times time.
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
