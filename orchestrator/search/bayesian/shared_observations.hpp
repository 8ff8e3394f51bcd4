#pragma once

#include <map>
#include <unordered_set>

#include "orchestrator/search/bayesian/config_encoder.hpp"

namespace ksweep::orchestrator::bayesian {

/// What the searches of one sweep have found, for all of them to use.
class SharedObservations {
 public:
  explicit SharedObservations(const Space& space)
      : catalogue(space), weights(catalogue.parameters()) {}

  /// Gives the problem's number.
  std::size_t add_problem(Point problem);
  void add(std::size_t problem, ConfigId config, double time_us, const std::string& model);

  /// A bounded part of the problem's own results, and of those of the problems most like it.
  [[nodiscard]] TrainingSet evidence(std::size_t problem) const;
  /// The fastest first.
  [[nodiscard]] std::vector<ConfigId> fastest(std::size_t problem, std::size_t count) const;
  /// The closest problems that have results.
  [[nodiscard]] std::vector<std::size_t> relatives(std::size_t problem) const;
  [[nodiscard]] std::size_t results(std::size_t problem) const {
    return histories_[problem].results.size();
  }

  ConfigEncoder catalogue;
  Weights weights;
  std::vector<ConfigId> tried;                        ///< On any problem.
  std::unordered_set<std::uint64_t> building, built;  ///< Binaries.
  /// By parameter and word, among the proposals that were made without evidence.
  std::map<std::pair<std::size_t, std::string>, std::size_t> first_tries;

 private:
  struct Result {
    ConfigId config;
    double time_us;
    const double* best_us;  ///< On its device model.
  };
  struct History {
    Point problem;
    std::vector<float> logs{};  ///< Of its numbers.
    std::vector<Result> results{};
    std::map<std::string, double> best_us{};
  };

  [[nodiscard]] float distance(std::size_t a, std::size_t b) const;
  /// Indices of results with their speeds, of which the `count` fastest come first.
  [[nodiscard]] std::vector<std::pair<float, std::size_t>> ranked(std::size_t problem,
                                                                  std::size_t count) const;
  void lend(std::size_t problem, std::size_t count, TrainingSet& evidence, std::size_t as) const;

  std::deque<History> histories_;
  std::unordered_set<ConfigId> tried_once_;
};

}  // namespace ksweep::orchestrator::bayesian
