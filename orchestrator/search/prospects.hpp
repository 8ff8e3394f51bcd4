#pragma once

#include "common/protocol/record.hpp"

namespace ksweep::orchestrator {

/// What further trials of one implementation on one problem are likely to save the application.
/// `tune` shares its budget by this.
///
/// Effort is counted in trials. A survey of a vendor's algorithms counts as the number of trials
/// that would take as long.
class Prospects {
 public:
  double calls = 0;  // NOLINT(misc-non-private-member-variables-in-classes): nothing depends on it.

  /// A trial has been issued, and will be followed by a survey of this length.
  void start(double survey_s);
  /// `survey_s` is as it was for `start`.
  void finish(const Record& record, double survey_s);
  /// Counts a trial of an earlier run. It does not count toward `is_settled`, so that running the
  /// command again searches further.
  void add_earlier(const Record& record);
  /// Takes a score of this or another implementation.
  void add_score_of_any(double score);

  /// The expected saving from the next trial, over the time that it holds the device. It is only
  /// good for comparing searches.
  [[nodiscard]] double gain_per_s() const;
  /// What the application would save with this score; 0 if that is within the noise.
  [[nodiscard]] double gain_of(double score) const;
  /// Whether the search has gone so long without a gain that more is unlikely to pay.
  [[nodiscard]] bool is_settled() const;

 private:
  struct Effort {
    double trials = 0, survey_s = 0;
  };

  /// How long a trial holds the device, without its survey.
  [[nodiscard]] double trial_s() const;
  [[nodiscard]] double in_trials(const Effort& effort) const;
  /// Raises an effort by how far the implementation is behind the best one.
  [[nodiscard]] double with_handicap(double effort) const;

  Effort in_flight_, finished_;
  Effort fruitless_;     ///< Finished in this run since the last gain.
  double trials_s_ = 0;  ///< The time of the finished trials but the first, without their surveys.
  double best_ = NAN, best_of_all_ = NAN;
  double last_gain_ = NAN;  ///< The score that the last gain reached.
};

}  // namespace ksweep::orchestrator
