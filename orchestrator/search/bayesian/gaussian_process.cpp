// The covariance of two trials is exp(-weighted sum of their differences), plus a constant if they
// share a problem: each problem's speeds are relative to a best time that may still be far off.

#include "orchestrator/search/bayesian/gaussian_process.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <unordered_map>

namespace ksweep::orchestrator::bayesian {
namespace {

using Eigen::ArrayXf;
using Eigen::ArrayXXf;
using Eigen::Index;
using Eigen::MatrixXf;
using Eigen::VectorXf;

constexpr float kNoise = 0.01F;
constexpr float kProblemOffset = 0.3F;
/// The weights have a log-normal prior around this value.
constexpr float kUsualWeight = 0.08F;
constexpr float kPriorVariance = 1;
constexpr float kLearningRate = 0.1F;
/// The variance costs far more than the mean, so it is worked out only for the most promising.
constexpr std::size_t kShortlist = 300;

float expected_improvement(float gain, float variance) {
  const float deviation = std::sqrt(std::max(variance, 1e-8F));
  const float z = gain / deviation;
  const float density = std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi_v<float>);
  return (gain * std::erfc(-z / std::numbers::sqrt2_v<float>) / 2) + (deviation * density);
}

/// Trials by column, so that one can be compared with all at once.
class Trials {
 public:
  Trials(const Weights& weights, const std::vector<Features>& all)
      : weights_(&weights),
        parameters_((weights.size() - 1) / 3),
        table_(std::ssize(all), 3 * static_cast<Index>(parameters_)),
        known_(parameters_) {
    for (Index row = 0; row < table_.rows(); ++row) {
      Index column = 0;
      for (const Feature& feature : all[static_cast<std::size_t>(row)]) {
        for (const float part : {feature.position, feature.code, feature.power_of_two})
          table_(row, column++) = part;
      }
    }
  }

  /// From each trial, by the kind of difference that `weight` stands for.
  [[nodiscard]] auto difference(std::size_t weight, const Feature& to) const {
    const std::array parts{to.position, to.code, to.power_of_two};
    return (table_.col(static_cast<Index>(weight)) - parts.at(weight % 3)).abs().min(1.0F);
  }

  /// The part of the covariance with each trial that comes from the configs.
  void compare(Features features, Eigen::Ref<VectorXf> likeness) {
    likeness.setOnes();
    for (std::size_t p = 0; p < parameters_; ++p) {
      ArrayXf& factor = known_[p][features[p].code];
      if (factor.size() == 0) {
        ArrayXf sum = ArrayXf::Zero(table_.rows());
        for (std::size_t w = 3 * p; w < 3 * (p + 1); ++w)
          sum += (*weights_)[w] * difference(w, features[p]);
        factor = (-sum).exp();
      }
      likeness.array() *= factor;
    }
  }

 private:
  const Weights* weights_;
  std::size_t parameters_;
  ArrayXXf table_;
  std::vector<std::unordered_map<float, ArrayXf>> known_;  ///< By parameter and code.
};

/// The process, given the evidence. Pending trials count as having met its expectation.
struct Posterior {
  Posterior(const Weights& weights, const TrainingSet& evidence, bool with_pending)
      : features(features_of(evidence, with_pending)),
        trials(weights, features),
        size(std::ssize(features)),
        offset(evidence.distances.size() > 1 ? kProblemOffset : 0),
        distances(size, std::ssize(evidence.distances)),
        likeness(size, size),
        problems(features.size()) {
    std::ranges::transform(evidence.rows, problems.begin(), &TrainingSet::Row::problem);
    for (Index i = 0; i < distances.size(); ++i) {
      distances(i) = evidence.distances[problem(i % size)][static_cast<std::size_t>(i / size)];
    }
    kinship = (-weights[weights.size() - 1] * distances).exp();
    offsets = (distances == 0).cast<float>() * offset;
    MatrixXf covariance(size, size);
    for (Index i = 0; i < size; ++i) {
      const auto own = static_cast<Index>(problem(i));
      trials.compare(features[static_cast<std::size_t>(i)], likeness.col(i));
      likeness.col(i).array() *= kinship.col(own);
      covariance.col(i) = likeness.col(i).array() + offsets.col(own);
      covariance(i, i) += kNoise;
    }
    factor.compute(covariance);
    solve(evidence);
  }

  static std::vector<Features> features_of(const TrainingSet& evidence, bool with_pending) {
    std::vector<Features> all(evidence.rows.size());
    std::ranges::transform(evidence.rows, all.begin(), &TrainingSet::Row::features);
    if (with_pending) all.insert(all.end(), evidence.pending.begin(), evidence.pending.end());
    return all;
  }

  [[nodiscard]] std::size_t problem(Index row) const {
    return problems[static_cast<std::size_t>(row)];
  }

  void solve(const TrainingSet& evidence) {
    const Index seen = std::ssize(evidence.rows);
    ArrayXf speeds(seen);
    std::ranges::transform(evidence.rows, speeds.begin(), &TrainingSet::Row::speed);
    speeds -= speeds.mean();
    speeds /= std::max(std::sqrt(speeds.square().mean()), 1e-6F);
    for (Index i = 0; i < seen; ++i) {
      if (problem(i) == 0) best = std::fmax(best, speeds(i));
    }
    loads = VectorXf::Zero(size);
    loads.head(seen) = speeds;
    factor.matrixL().solveInPlace(loads);
    loads.tail(size - seen).setZero();
    factor.matrixU().solveInPlace(loads);
  }

  /// With a config on problem 0.
  void covariance_with(Features config, Eigen::Ref<VectorXf> out) {
    trials.compare(config, out);
    out = (out.array() * kinship.col(0)) + offsets.col(0);
  }

  std::vector<Features> features;
  Trials trials;
  Index size;
  float offset;
  ArrayXXf distances, kinship, offsets;  ///< Of each trial with each problem.
  MatrixXf likeness;
  std::vector<std::size_t> problems;
  Eigen::LLT<MatrixXf> factor;
  VectorXf loads;  ///< A mean is their product with the covariances.
  float best = NAN;
};

/// The candidates with the highest bound on their expected improvement, and all their means.
std::vector<std::size_t> shortlist(Posterior& posterior, std::span<const Candidate> candidates,
                                   float margin, std::vector<float>& means) {
  VectorXf covariance(posterior.size);
  const float prior = 1 + posterior.offset;
  for (const Features pending : posterior.features) {
    posterior.covariance_with(pending, covariance);
    posterior.best = std::fmax(posterior.best, covariance.dot(posterior.loads));
  }
  std::vector<float> bounds;
  for (const Candidate& candidate : candidates) {
    posterior.covariance_with(candidate.features, covariance);
    means.push_back(covariance.dot(posterior.loads));
    // What the closest trial alone would leave of the variance.
    const float closest = covariance.maxCoeff();
    bounds.push_back(candidate.appeal *
                     expected_improvement(means.back() - posterior.best - margin,
                                          prior - (closest * closest / (prior + kNoise))));
  }
  std::vector<std::size_t> order(candidates.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return bounds[i]; });
  order.resize(std::min(order.size(), kShortlist));
  return order;
}

}  // namespace

Weights::Weights(std::size_t parameters)
    : logs_((3 * parameters) + 1, std::log(kUsualWeight)),
      mean_slopes_(logs_.size()),
      mean_squares_(logs_.size()) {}

float Weights::operator[](std::size_t i) const { return std::exp(logs_[i]); }

// Adam: the evidence changes from step to step.
void Weights::climb(std::span<const float> slopes) {
  const float settled = 1 - std::pow(0.95F, static_cast<float>(++steps_));
  for (std::size_t i = 0; i < logs_.size(); ++i) {
    const float slope = slopes[i] - ((logs_[i] - std::log(kUsualWeight)) / kPriorVariance);
    mean_slopes_[i] += 0.5F * (slope - mean_slopes_[i]);
    mean_squares_[i] += 0.05F * ((slope * slope) - mean_squares_[i]);
    logs_[i] += kLearningRate * mean_slopes_[i] / (std::sqrt(mean_squares_[i] / settled) + 1e-3F);
  }
}

void fit(Weights& weights, const TrainingSet& evidence) {
  const Posterior posterior(weights, evidence, false);
  const Index size = posterior.size;
  MatrixXf surprise = -posterior.factor.solve(MatrixXf::Identity(size, size));
  surprise.noalias() += posterior.loads * posterior.loads.transpose();
  surprise.array() *= posterior.likeness.array();
  std::vector<float> slopes(weights.size());
  for (Index i = 0; i < size; ++i) {
    const Features features = posterior.features[static_cast<std::size_t>(i)];
    const auto above = surprise.col(i).head(i).array();
    for (std::size_t w = 0; w + 1 < slopes.size(); ++w)
      slopes[w] -= (above * posterior.trials.difference(w, features[w / 3]).head(i)).sum();
    slopes.back() -=
        (above * posterior.distances.col(static_cast<Index>(posterior.problem(i))).head(i)).sum();
  }
  for (std::size_t w = 0; w < slopes.size(); ++w) slopes[w] *= weights[w];
  weights.climb(slopes);
}

std::vector<std::size_t> choose(const Weights& weights, const TrainingSet& evidence,
                                std::span<const Candidate> candidates, std::size_t count) {
  Posterior posterior(weights, evidence, true);
  std::vector<float> means;
  const std::vector<std::size_t> listed = shortlist(posterior, candidates, evidence.margin, means);
  count = std::min(count, listed.size());

  // A column's squares add up to what is known of a candidate. Each pick adds a row.
  MatrixXf known = MatrixXf::Zero(posterior.size + static_cast<Index>(count), std::ssize(listed));
  std::vector<Features> features;
  for (const std::size_t i : listed) {
    posterior.covariance_with(candidates[i].features,
                              known.col(std::ssize(features)).head(posterior.size));
    features.push_back(candidates[i].features);
  }
  posterior.factor.matrixL().solveInPlace(known.topRows(posterior.size));
  Trials rivals(weights, features);
  VectorXf covariance(known.cols());
  std::vector<std::size_t> picks;
  while (picks.size() < count) {
    const ArrayXf variances = 1 + posterior.offset - known.colwise().squaredNorm().array();
    ArrayXf scores(known.cols());
    for (Index at = 0; at < scores.size(); ++at) {
      const std::size_t i = listed[static_cast<std::size_t>(at)];
      const float gain =
          expected_improvement(means[i] - posterior.best - evidence.margin, variances(at));
      scores(at) = std::ranges::count(picks, i) > 0 ? -INFINITY : candidates[i].appeal * gain;
    }
    Index at = 0;
    scores.maxCoeff(&at);
    const std::size_t pick = listed[static_cast<std::size_t>(at)];
    rivals.compare(candidates[pick].features, covariance);
    covariance.array() += posterior.offset;
    covariance.noalias() -= known.transpose() * known.col(at);
    known.row(posterior.size + std::ssize(picks)) =
        covariance / std::sqrt(std::max(variances(at), 0.0F) + kNoise);
    posterior.best = std::max(posterior.best, means[pick]);
    picks.push_back(pick);
  }
  return picks;
}

}  // namespace ksweep::orchestrator::bayesian
