// The covariance of two trials is exp(-weighted sum of their differences). Trials of one problem
// get a constant more, since their speeds are relative to a best score that may still be poor.
//
// If the family has an estimate, the process's mean is a multiple of the estimated speed, and the
// process models only the rest.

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
constexpr float kPriorWeight = 0.08F;
constexpr float kPriorVariance = 1;
constexpr float kLearningRate = 0.1F;
/// The variance costs far more than the mean, so it is computed only for this many candidates.
constexpr std::size_t kShortlist = 300;
/// The slope over the estimated speed is drawn toward 1 by this weight, which a few results
/// outweigh.
constexpr float kTrustInEstimate = 0.05F;
/// However well the estimate fits the results so far, this much of their spread stays uncertain.
constexpr float kLeastUnexplained = 0.3F;

float expected_improvement(float gain, float variance) {
  const float deviation = std::sqrt(std::max(variance, 1e-8F));
  const float z = gain / deviation;
  const float density = std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi_v<float>);
  return (gain * std::erfc(-z / std::numbers::sqrt2_v<float>) / 2) + (deviation * density);
}

/// The features of many trials, stored by column so that one config is compared with all at once.
class FeatureTable {
 public:
  FeatureTable(const Weights& weights, const std::vector<Features>& all)
      : weights_(&weights),
        parameters_((weights.size() - 1) / 3),
        table_(std::ssize(all), 3 * static_cast<Index>(parameters_)),
        cache_(parameters_) {
    for (Index row = 0; row < table_.rows(); ++row) {
      Index column = 0;
      for (const Feature& feature : all[static_cast<std::size_t>(row)]) {
        for (const float part : {feature.position, feature.code, feature.power_of_two})
          table_(row, column++) = part;
      }
    }
  }

  /// Each trial's distance from `to`, in the part of the feature that `weight` applies to.
  [[nodiscard]] auto difference(std::size_t weight, const Feature& to) const {
    const std::array parts{to.position, to.code, to.power_of_two};
    return (table_.col(static_cast<Index>(weight)) - parts.at(weight % 3)).abs().min(1.0F);
  }

  /// Computes the factor of the covariance with each trial that depends on the configs.
  void compare(Features features, Eigen::Ref<VectorXf> similarity) {
    similarity.setOnes();
    for (std::size_t p = 0; p < parameters_; ++p) {
      ArrayXf& factor = cache_[p][features[p].code];
      if (factor.size() == 0) {
        ArrayXf sum = ArrayXf::Zero(table_.rows());
        for (std::size_t w = 3 * p; w < 3 * (p + 1); ++w)
          sum += (*weights_)[w] * difference(w, features[p]);
        factor = (-sum).exp();
      }
      similarity.array() *= factor;
    }
  }

 private:
  const Weights* weights_;
  std::size_t parameters_;
  ArrayXXf table_;
  std::vector<std::unordered_map<float, ArrayXf>> cache_;  ///< Factors, by parameter and code.
};

/// The process conditioned on a training set. Trials still running are given their predicted speed
/// (the "kriging believer" rule), so that a batch spreads out.
struct Posterior {
  Posterior(const Weights& weights, const TrainingSet& training, bool with_pending)
      : features(features_of(training, with_pending)),
        trials(weights, features),
        size(std::ssize(features)),
        offset(training.distances.size() > 1 ? kProblemOffset : 0),
        distances(size, std::ssize(training.distances)),
        similarity(size, size),
        problems(features.size()) {
    std::ranges::transform(training.rows, problems.begin(), &TrainingSet::Row::problem);
    for (Index i = 0; i < distances.size(); ++i) {
      distances(i) = training.distances[problem(i % size)][static_cast<std::size_t>(i / size)];
    }
    problem_similarity = (-weights[weights.size() - 1] * distances).exp();
    offsets = (distances == 0).cast<float>() * offset;
    MatrixXf covariance(size, size);
    for (Index i = 0; i < size; ++i) {
      const auto own = static_cast<Index>(problem(i));
      trials.compare(features[static_cast<std::size_t>(i)], similarity.col(i));
      similarity.col(i).array() *= problem_similarity.col(own);
      covariance.col(i) = similarity.col(i).array() + offsets.col(own);
      covariance(i, i) += kNoise;
    }
    factor.compute(covariance);
    solve(training);
  }

  static std::vector<Features> features_of(const TrainingSet& training, bool with_pending) {
    std::vector<Features> all(training.rows.size());
    std::ranges::transform(training.rows, all.begin(), &TrainingSet::Row::features);
    if (with_pending)
      std::ranges::transform(training.pending, std::back_inserter(all),
                             &TrainingSet::Row::features);
    return all;
  }

  [[nodiscard]] std::size_t problem(Index row) const {
    return problems[static_cast<std::size_t>(row)];
  }

  /// Generalised least squares, in which alike configs with different estimates count the most. The
  /// slope soon falls to 0 for an estimate that tells nothing or misleads.
  [[nodiscard]] float slope_of(const ArrayXf& speeds, const ArrayXf& estimated) const {
    const auto whitened = [&](const ArrayXf& values) -> VectorXf {
      VectorXf all = VectorXf::Zero(size);
      all.head(values.size()) = values;
      factor.matrixL().solveInPlace(all);
      return all.head(values.size());
    };
    const VectorXf x = whitened(estimated);
    return std::max(
        (x.dot(whitened(speeds)) + kTrustInEstimate) / (x.squaredNorm() + kTrustInEstimate), 0.0F);
  }

  void solve(const TrainingSet& training) {
    const Index seen = std::ssize(training.rows);
    ArrayXf speeds(seen);
    std::ranges::transform(training.rows, speeds.begin(), &TrainingSet::Row::speed);
    ArrayXf estimated(seen);
    std::ranges::transform(training.rows, estimated.begin(), &TrainingSet::Row::estimated);
    speeds -= speeds.mean();
    const float least_deviation =
        std::max(kLeastUnexplained * std::sqrt(speeds.square().mean()), 1e-6F);
    slope = slope_of(speeds, estimated - estimated.mean());
    speeds -= slope * estimated;
    speeds -= speeds.mean();
    const float deviation = std::max(std::sqrt(speeds.square().mean()), least_deviation);
    speeds /= deviation;
    slope /= deviation;
    for (Index i = 0; i < seen; ++i) {
      if (problem(i) == 0) best = std::fmax(best, speeds(i) + (slope * estimated(i)));
    }
    alpha = VectorXf::Zero(size);
    alpha.head(seen) = speeds;
    factor.matrixL().solveInPlace(alpha);
    alpha.tail(size - seen).setZero();
    factor.matrixU().solveInPlace(alpha);
  }

  /// Computes each trial's covariance with a config on problem 0.
  void covariance_with(Features config, Eigen::Ref<VectorXf> out) {
    trials.compare(config, out);
    out = (out.array() * problem_similarity.col(0)) + offsets.col(0);
  }

  std::vector<Features> features;
  FeatureTable trials;
  Index size;
  float offset;
  ArrayXXf distances, problem_similarity,
      offsets;  ///< One row per trial and one column per problem.
  MatrixXf similarity;
  std::vector<std::size_t> problems;
  Eigen::LLT<MatrixXf> factor;
  /// A predicted mean is the dot product of this with the covariances, plus `slope` times the
  /// estimated speed.
  VectorXf alpha;
  float slope = 0;
  float best = NAN;
};

/// Returns the candidates with the highest upper bound on their expected improvement, and fills
/// `means` for all candidates.
std::vector<std::size_t> shortlist(Posterior& posterior, std::span<const Candidate> candidates,
                                   const TrainingSet& training, std::vector<float>& means) {
  VectorXf covariance(posterior.size);
  const float prior = 1 + posterior.offset;
  const auto predict = [&](const auto& config) {
    posterior.covariance_with(config.features, covariance);
    return covariance.dot(posterior.alpha) + (posterior.slope * config.estimated);
  };
  for (const auto* rows : {&training.rows, &training.pending}) {
    for (TrainingSet::Row row : *rows) {
      // Another problem's config may be estimated to be much slower on this one.
      if (row.problem != 0) row.estimated = 0;
      posterior.best = std::fmax(posterior.best, predict(row));
    }
  }
  std::vector<float> bounds;
  for (const Candidate& candidate : candidates) {
    means.push_back(predict(candidate));
    // The bound uses the variance that would remain if only the closest trial were known.
    const float closest = covariance.maxCoeff();
    bounds.push_back(candidate.acquisition_weight *
                     expected_improvement(means.back() - posterior.best - training.margin,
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
    : logs_((3 * parameters) + 1, std::log(kPriorWeight)),
      first_moments_(logs_.size()),
      second_moments_(logs_.size()) {}

float Weights::operator[](std::size_t i) const { return std::exp(logs_[i]); }

// This is the Adam optimiser, since the training set changes from step to step.
void Weights::gradient_step(std::span<const float> gradient) {
  const float bias_correction = 1 - std::pow(0.95F, static_cast<float>(++steps_));
  for (std::size_t i = 0; i < logs_.size(); ++i) {
    const float derivative = gradient[i] - ((logs_[i] - std::log(kPriorWeight)) / kPriorVariance);
    first_moments_[i] += 0.5F * (derivative - first_moments_[i]);
    second_moments_[i] += 0.05F * ((derivative * derivative) - second_moments_[i]);
    logs_[i] += kLearningRate * first_moments_[i] /
                (std::sqrt(second_moments_[i] / bias_correction) + 1e-3F);
  }
}

void fit(Weights& weights, const TrainingSet& training) {
  const Posterior posterior(weights, training, false);
  const Index size = posterior.size;
  MatrixXf gradient_terms = -posterior.factor.solve(MatrixXf::Identity(size, size));
  gradient_terms.noalias() += posterior.alpha * posterior.alpha.transpose();
  gradient_terms.array() *= posterior.similarity.array();
  std::vector<float> gradient(weights.size());
  for (Index i = 0; i < size; ++i) {
    const Features features = posterior.features[static_cast<std::size_t>(i)];
    const auto above = gradient_terms.col(i).head(i).array();
    for (std::size_t w = 0; w + 1 < gradient.size(); ++w)
      gradient[w] -= (above * posterior.trials.difference(w, features[w / 3]).head(i)).sum();
    gradient.back() -=
        (above * posterior.distances.col(static_cast<Index>(posterior.problem(i))).head(i)).sum();
  }
  for (std::size_t w = 0; w < gradient.size(); ++w) gradient[w] *= weights[w];
  weights.gradient_step(gradient);
}

std::vector<std::size_t> choose_batch(const Weights& weights, const TrainingSet& training,
                                      std::span<const Candidate> candidates, std::size_t count) {
  Posterior posterior(weights, training, true);
  std::vector<float> means;
  const std::vector<std::size_t> listed = shortlist(posterior, candidates, training, means);
  count = std::min(count, listed.size());

  // The squares of a column sum to the explained variance of a candidate. Each pick adds a row.
  MatrixXf whitened =
      MatrixXf::Zero(posterior.size + static_cast<Index>(count), std::ssize(listed));
  std::vector<Features> features;
  for (const std::size_t i : listed) {
    posterior.covariance_with(candidates[i].features,
                              whitened.col(std::ssize(features)).head(posterior.size));
    features.push_back(candidates[i].features);
  }
  posterior.factor.matrixL().solveInPlace(whitened.topRows(posterior.size));
  FeatureTable shortlisted(weights, features);
  VectorXf covariance(whitened.cols());
  std::vector<std::size_t> picks;
  while (picks.size() < count) {
    const ArrayXf variances = 1 + posterior.offset - whitened.colwise().squaredNorm().array();
    ArrayXf scores(whitened.cols());
    for (Index at = 0; at < scores.size(); ++at) {
      const std::size_t i = listed[static_cast<std::size_t>(at)];
      const float gain =
          expected_improvement(means[i] - posterior.best - training.margin, variances(at));
      scores(at) =
          std::ranges::count(picks, i) > 0 ? -INFINITY : candidates[i].acquisition_weight * gain;
    }
    Index at = 0;
    scores.maxCoeff(&at);
    const std::size_t pick = listed[static_cast<std::size_t>(at)];
    shortlisted.compare(candidates[pick].features, covariance);
    covariance.array() += posterior.offset;
    covariance.noalias() -= whitened.transpose() * whitened.col(at);
    whitened.row(posterior.size + std::ssize(picks)) =
        covariance / std::sqrt(std::max(variances(at), 0.0F) + kNoise);
    posterior.best = std::max(posterior.best, means[pick]);
    picks.push_back(pick);
  }
  return picks;
}

}  // namespace ksweep::orchestrator::bayesian
