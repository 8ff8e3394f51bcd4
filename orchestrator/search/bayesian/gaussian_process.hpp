#pragma once

// A Gaussian process that predicts a trial's speed from its config and its problem.

#include <span>
#include <vector>

namespace ksweep::orchestrator::bayesian {

/// One parameter's value, encoded for the covariance function.
struct Feature {
  float position;  ///< Its rank among the parameter's values, from 0 to 1.
  float code;      ///< A whole number from 0 that identifies the value.
  float power_of_two;
};
using Features = std::span<const Feature>;

/// The hyperparameters (inverse length scales): three for each parameter, and one for the distance
/// between problems. They are fitted one step at a time, so that no proposal pays for a whole fit.
class Weights {
 public:
  explicit Weights(std::size_t parameters);

  [[nodiscard]] std::size_t size() const { return logs_.size(); }
  [[nodiscard]] float operator[](std::size_t i) const;
  /// `gradient` is that of the log likelihood with respect to the logarithms of the weights.
  void gradient_step(std::span<const float> gradient);

 private:
  std::vector<float> logs_, first_moments_, second_moments_;
  int steps_ = 0;
};

struct TrainingSet {
  struct Row {
    Features features;
    std::size_t problem;  ///< An index into `distances`. Proposals are for problem 0.
    float speed;          ///< The best score of its problem divided by its own, so at most 1.
    float estimated = 0;  ///< Its speed by the family's estimate; 0 in every row if there is none.
  };
  std::vector<Row> rows;
  std::vector<Row> pending;  ///< The trials of problem 0 that are in flight. They have no speed.
  std::vector<std::vector<float>> distances;
  float margin = 0;  ///< Only gains beyond this count, in standard deviations of the speeds.
};

struct Candidate {
  Features features;
  float acquisition_weight = 1;  ///< Multiplies its expected improvement.
  float estimated = 0;           ///< As in a row of the training set.
};

/// Takes one gradient step toward the weights under which the training set is most likely.
void fit(Weights& weights, const TrainingSet& training);

/// The indices of the `count` candidates with the highest expected improvement. Each pick assumes
/// that the earlier picks are in flight.
std::vector<std::size_t> choose_batch(const Weights& weights, const TrainingSet& training,
                                      std::span<const Candidate> candidates, std::size_t count);

}  // namespace ksweep::orchestrator::bayesian
