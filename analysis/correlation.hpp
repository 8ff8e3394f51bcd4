#pragma once

// How the metrics and sizes of the best trials correlate with their parameters and speed.

#include "analysis/timed_trials.hpp"

namespace ksweep {

/// Both coefficients are NaN if either column is constant. `n` is the number of rows.
struct Correlation {
  double pearson = NAN, spearman = NAN;
  std::size_t n = 0;
};

/// A column with its ranks, which are computed once for all the pairs that it is in.
struct RankedColumn {
  RankedColumn(std::string called, std::vector<double> column);

  std::string name;
  std::vector<double> values;
  std::vector<double> ranks;       ///< Ties share their mean rank. Empty if a value is missing.
  std::vector<std::string> texts;  ///< The values of a parameter that is not a number.
};

/// Selects a problem's best trial, those within some percent of it, or its top quantile.
struct TopTrialFilter {
  enum class Rule : unsigned char { best, within, top };
  Rule rule = Rule::best;
  double percent = 0;

  [[nodiscard]] std::string describe() const;
};

struct CorrelationReport {
  struct Importance {
    std::string parameter;
    double share;  ///< Of the variance in log speed within problems, or NaN if undefined.
    bool varies;
  };

  std::size_t kept = 0, sampled = 0;
  /// The columns have a row for each kept trial, or for a random sample if there are very many. The
  /// measures are `metrics` metrics and then the sizes. The settings are the tuning parameters and
  /// then the speed.
  std::vector<RankedColumn> measures, settings;
  std::size_t metrics = 0;
  std::vector<std::vector<Correlation>> correlations;  ///< By measure and setting.
  std::vector<Importance> importances;                 ///< The greatest first.

  /// The measures and settings that have a correlation, and the names of the others.
  struct Defined {
    std::vector<std::size_t> measures, settings;
    std::vector<std::string> others;
  };
  [[nodiscard]] Defined defined() const;
  [[nodiscard]] std::string describe_importances() const;
};

CorrelationReport analyze_group(TimedTrials& timed, const TrialGroup& group,
                                const TopTrialFilter& filter);

}  // namespace ksweep
