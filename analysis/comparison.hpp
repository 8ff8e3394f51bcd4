#pragma once

#include "analysis/families.hpp"

namespace ksweep {

/// A comparison of two result files, problem by problem.
struct Comparison {
  static constexpr double kNoise = 0.02, kThreshold = 0.03;  ///< The defaults.

  enum class Verdict : unsigned char { faster, slower, undecided };
  struct Pair {
    const Family* family;
    Point problem;
    std::string device;  ///< The model in the second file.
    double before_us, after_us;
    Verdict verdict;
    bool regression;
    bool same_config;
    double before_score, after_score;

    [[nodiscard]] double gain() const { return score_ratio(before_score, after_score); }
  };

  /// Two runs differ by more than their own samples show, and `noise` allows for that. A slowdown
  /// beyond `threshold` is a regression. Both are fractions of the score. Hunts with different
  /// seeds share a problem only by chance and time it on other data, so it is paired only if it had
  /// the same config, and is left undecided.
  Comparison(const Results& before, const Results& after, double noise, double threshold);
  Comparison(const Comparison&) = delete;
  Comparison& operator=(const Comparison&) = delete;

  /// The geometric mean of the speedups, under the key `all` and for each family and type.
  [[nodiscard]] std::map<std::string, double> geometric_means() const;

  std::map<std::string, Family> families;       ///< Those of the second file.
  std::vector<Pair> pairs;                      ///< The worst first.
  std::size_t only_before = 0, only_after = 0;  ///< Problems that only one file has a winner for.
  /// A trial of each problem that had a winner, and that the second file tried without finding one.
  std::vector<Record> lost;
  /// The second file's records of trials that passed in the first and now fail, unless that failure
  /// is known, and of trials that failed in the first and now do not.
  std::vector<Record> broken, fixed;
  std::size_t common_trials = 0;

 private:
  void compare_trials(const Results& before, const Results& after);
};

std::string_view name_of(Comparison::Verdict verdict);

}  // namespace ksweep
