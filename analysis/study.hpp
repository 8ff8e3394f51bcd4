#pragma once

// The timed trials of a result file, sorted for analysis.

#include <deque>

#include "analysis/correlation.hpp"
#include "analysis/metrics.hpp"

namespace ksweep {

/// Which of a problem's trials count as good.
struct TopTrialFilter {
  enum class Rule : unsigned char { best, within, top };
  Rule rule = Rule::best;
  double percent = 0;

  [[nodiscard]] std::string describe() const;
};

/// The trials of one family and type on one device model.
struct TrialGroup {
  struct Timed {
    std::uint32_t row;
    std::uint32_t config;  ///< Into `configs`.
    double time_us;
  };
  struct Problem {
    std::vector<Timed> trials;  ///< In the order in which they ended.
    double best_us = INFINITY;
    bool unchecked = false;  ///< Its trials are, since none of them is a pass.
  };

  const Family* family;
  std::string type, device;
  std::vector<Point> configs{};
  std::vector<Problem> problems{};
  std::size_t trials = 0;

  /// `gemm f16 on ...`
  [[nodiscard]] std::string title() const;
};

/// It holds the whole text of a config of rocMLIR's, whose fields are the other parameters.
bool is_perf_config(const Parameter& parameter);

/// A family's problem parameters, without those that its manifest computes in all these problems.
struct ProblemParameters {
  ProblemParameters(const Family& family, std::span<const Point> problems);

  std::vector<std::size_t> varying, constant;
};

struct NamedColumn {
  std::string name;
  Ranked column;
  std::vector<std::string> texts{};  ///< The rows of a parameter whose values are no numbers.
};

struct CorrelationReport {
  struct Influence {
    std::string parameter;
    double share;  ///< Of the variance in log speed within problems; NaN if that cannot be told.
    bool varies;
  };

  std::size_t kept = 0, sampled = 0;
  /// A row for each kept trial, or for a random sample of very many. The first `metrics` of the
  /// measures are metrics and the rest are sizes. The last of the settings is the speed.
  std::vector<NamedColumn> measures, settings;
  std::size_t metrics = 0;
  std::vector<std::vector<Correlation>> correlations;  ///< By measure and setting.
  std::vector<Influence> influences;                   ///< The greatest first.

  /// The measures and settings that have a correlation, and the names of the others.
  struct Defined {
    std::vector<std::size_t> measures, settings;
    std::vector<std::string> others;
  };
  [[nodiscard]] Defined defined() const;
  [[nodiscard]] std::string describe_influences() const;
};

class TimedTrials {
 public:
  /// An empty name lets every family or type in.
  TimedTrials(const Results& results, const std::string& family, const std::string& type);

  [[nodiscard]] const Results& results() const { return *results_; }
  [[nodiscard]] const std::deque<TrialGroup>& views() const { return views_; }
  Metrics& metrics() { return metrics_; }
  CorrelationReport analyze(const TrialGroup& view, const TopTrialFilter& keep);

 private:
  const Results* results_;
  Metrics metrics_;
  std::deque<TrialGroup> views_;
};

}  // namespace ksweep
