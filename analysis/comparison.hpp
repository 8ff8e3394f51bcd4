#pragma once

#include "analysis/families.hpp"

namespace ksweep {

/// A comparison of two result files, problem by problem.
struct Comparison {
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
  /// beyond `threshold` is a regression. Both are fractions of the score.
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
  /// These are records of the second file. A failure is new unless the first file has it too.
  std::vector<Record> new_failures, fixed_failures;
  std::size_t broken = 0;  ///< The new failures that passed in the first file.
  std::size_t common_trials = 0;

 private:
  void compare_trials(const Results& before, const Results& after);
};

std::string_view name_of(Comparison::Verdict verdict);

}  // namespace ksweep
