#pragma once

#include <functional>
#include <map>
#include <unordered_set>

#include "orchestrator/search/bayesian/config_encoder.hpp"

namespace ksweep::orchestrator::bayesian {

/// The results of all problems of one sweep, which their searches share for transfer learning.
class SharedObservations {
 public:
  using EstimateOf = std::function<double(ConfigId)>;

  /// The sweep's priors become problems that have only results.
  explicit SharedObservations(const Space& space);

  /// Returns the index by which the other functions know the problem.
  std::size_t add_problem(Point problem);
  /// `estimate` is the family's, or NaN.
  void add(std::size_t problem, ConfigId config, double score, const std::string& model,
           double estimate = NAN);
  /// Takes an estimate of any config of the problem. Estimated speeds are relative to the lowest.
  void note_estimate(std::size_t problem, double estimate);
  /// From 0 to 1; 0 for NaN.
  [[nodiscard]] float estimated_speed(std::size_t problem, double estimate) const;

  /// A bounded sample of the results of the problem and of the problems nearest to it.
  /// A prior's results have no estimates, so `estimate_of` gives those on this problem.
  [[nodiscard]] TrainingSet training_set(std::size_t problem, const EstimateOf& estimate_of) const;
  /// The problem's `count` best configs, best first.
  [[nodiscard]] std::vector<ConfigId> fastest(std::size_t problem, std::size_t count) const;
  /// The few nearest problems that have results.
  [[nodiscard]] std::vector<std::size_t> nearest_problems(std::size_t problem) const;
  [[nodiscard]] std::size_t result_count(std::size_t problem) const {
    return histories_[problem].results.size();
  }

  ConfigEncoder encoder;
  Weights weights;
  std::vector<ConfigId> tried;    ///< The configs that have a result on any problem.
  std::vector<ConfigId> guessed;  ///< The first guesses of all problems, the latest last.
  std::unordered_set<std::uint64_t> building, built;  ///< Keys of binaries.
  /// How often the initial random proposals have used each text value of each parameter.
  std::map<std::pair<std::size_t, std::string>, std::size_t> initial_uses;

 private:
  struct Result {
    ConfigId config;
    double score;
    const double* best_score;  ///< The problem's best on the same device model.
    double estimate;
  };
  struct History {
    Point problem;
    std::vector<float> logs{};  ///< The logarithms of its numbers; NaN for its other values.
    std::vector<Result> results{};
    std::map<std::string, double> best_score{};
    double lowest_estimate = NAN;
    /// For a prior: how far its results are from those of the same problem in this sweep.
    float remoteness = 0;
  };

  [[nodiscard]] float distance(std::size_t a, std::size_t b) const;
  /// Pairs of a speed and a result's index. The `count` fastest are sorted to the front.
  [[nodiscard]] std::vector<std::pair<float, std::size_t>> ranked(std::size_t problem,
                                                                  std::size_t count) const;
  void add_rows(std::size_t problem, std::size_t count, TrainingSet& training, std::size_t as,
                const std::function<float(ConfigId)>& estimated_for_prior) const;

  std::deque<History> histories_;  ///< The priors' come first.
  std::size_t priors_ = 0;
  std::unordered_set<ConfigId> tried_set_;
};

}  // namespace ksweep::orchestrator::bayesian
