#pragma once

// A Gaussian process over configs, and over the problems that they ran on.

#include <cstdint>
#include <span>
#include <vector>

namespace ksweep::orchestrator::bayesian {

/// One parameter's value, as the process compares it with another.
struct Feature {
  float position;  ///< Its rank among the parameter's values, from 0 to 1.
  float code;      ///< Equal only for equal values. Codes are whole numbers from 0.
  float power_of_two;
};
using Features = std::span<const Feature>;

/// How much each kind of difference between two trials counts: three for each parameter, and one
/// for the problems. They are fitted a step at a time, so that no proposal pays for a whole fit.
class Weights {
 public:
  explicit Weights(std::size_t parameters);

  [[nodiscard]] std::size_t size() const { return logs_.size(); }
  [[nodiscard]] float operator[](std::size_t i) const;
  /// `slopes` are those of the log likelihood, by each weight's logarithm.
  void climb(std::span<const float> slopes);

 private:
  std::vector<float> logs_, mean_slopes_, mean_squares_;
  int steps_ = 0;
};

struct TrainingSet {
  struct Row {
    Features features;
    std::size_t problem;  ///< Into `distances`; 0 is the one to propose for.
    float speed;          ///< The best time of its problem, over its own.
  };
  std::vector<Row> rows;
  std::vector<Features> pending;  ///< In flight, on problem 0.
  std::vector<std::vector<float>> distances;
  float margin = 0;  ///< Only gains beyond this count, in standard deviations of the speeds.
};

struct Candidate {
  Features features;
  float appeal = 1;  ///< Multiplies its expected improvement.
};

/// One step toward the weights under which the evidence is most likely.
void fit(Weights& weights, const TrainingSet& evidence);

/// The `count` candidates with the highest expected improvement, each given that those before it
/// are in flight.
std::vector<std::size_t> choose(const Weights& weights, const TrainingSet& evidence,
                                std::span<const Candidate> candidates, std::size_t count);

}  // namespace ksweep::orchestrator::bayesian
