#include "orchestrator/search/bayesian/first_guesses.hpp"

#include <algorithm>
#include <set>

#include "orchestrator/search/bayesian/repair.hpp"

namespace ksweep::orchestrator::bayesian {
namespace {

/// The search runs on the thread that also feeds a GPU, so these keep it to some milliseconds.
constexpr std::size_t kDescents = 6, kMostChanges = 2000, kGuessesKept = 64;
/// A config that differs from a pick in n parameters counts as slower by this share, over n
/// squared.
constexpr double kLikenessPenalty = 0.2;

std::vector<std::string> text_values(const Point& config) {
  std::vector<std::string> texts;
  for (const Value& value : config) {
    if (value.is_text()) texts.push_back(value.text());
  }
  return texts;
}

/// Coordinate descent on the estimate.
class Descent {
 public:
  Descent(const Space& space, const PartialPoint& pinned, Scope& scope, std::vector<Guess> seeds)
      : space_(&space),
        pinned_(&pinned),
        scope_(&scope),
        first_(space.sweep().family.problem_size),
        seen_(std::move(seeds)) {
    for (const Guess& seed : seen_) known_.insert(hash_point(seed.config));
  }

  /// A text value often selects an algorithm. With `keeps_texts`, each is seen at its best.
  void run_from(Guess at, bool keeps_texts, const ConfigEncoder& encoder, Random& random) {
    for (bool moved = true; std::exchange(moved, false) && changes_ < kMostChanges;) {
      move_to(at.config);
      for (const auto& [parameter, value] : encoder.changes_of(*scope_, random)) {
        if (value.is_text() && keeps_texts) continue;
        const Guess* next = changed(at.config, parameter, value);
        if (next == nullptr || next->estimate >= at.estimate) continue;
        at = *next;
        moved = true;
      }
    }
  }

  std::vector<Guess> take_seen() { return std::move(seen_); }

 private:
  void move_to(const Point& config) {
    for (std::size_t i = 0; i < config.size(); ++i) scope_->set(first_ + i, config[i]);
  }

  /// Null if the change gives no valid config, or one that has been seen.
  const Guess* changed(const Point& from, std::size_t parameter, const Value& value) {
    ++changes_;
    auto config = with_change(*space_, *pinned_, *scope_, from, parameter, value);
    if (!config || !known_.insert(hash_point(*config)).second) return nullptr;
    return &seen_.emplace_back(
        Guess{std::move(*config), estimate_at(space_->sweep().family, *scope_)});
  }

  const Space* space_;
  const PartialPoint* pinned_;
  Scope* scope_;
  std::size_t first_;  ///< The index of the first tuning parameter.
  std::vector<Guess> seen_;
  std::set<std::uint64_t> known_;  ///< The hashes of `seen_`.
  std::size_t changes_ = 0;
};

}  // namespace

double estimate_at(const Family& family, Scope& scope) {
  return scope.evaluate(family.implementation.estimate.value(), [](const Value& value) {
    if (!value.is_number() || !(value.real() >= 0))
      fail("the estimate is {}, but it guesses a time, so it must be a number, 0 or more",
           value.repr());
    return value.real();
  });
}

std::vector<Guess> lowest_estimates(const Space& space, const PartialPoint& pinned, Scope& scope,
                                    std::vector<Guess> seeds, const ConfigEncoder& encoder,
                                    Random& random) {
  // The descents start from the best seed of each algorithm, and then from the best of the rest.
  std::ranges::stable_sort(seeds, {}, &Guess::estimate);
  std::vector<Guess> starts;
  std::vector<Guess> rest;
  std::set<std::vector<std::string>> algorithms;
  for (const Guess& seed : seeds)
    (algorithms.insert(text_values(seed.config)).second ? starts : rest).push_back(seed);
  const bool covers_algorithms = starts.size() <= kDescents;
  std::ranges::move(rest, std::back_inserter(starts));
  starts.resize(std::min(starts.size(), kDescents));

  Descent descent(space, pinned, scope, std::move(seeds));
  for (const Guess& start : starts) descent.run_from(start, covers_algorithms, encoder, random);
  std::vector<Guess> lowest = descent.take_seen();
  std::ranges::stable_sort(lowest, {}, &Guess::estimate);
  lowest.resize(std::min(lowest.size(), kGuessesKept));
  return lowest;
}

std::vector<Point> diverse_picks(std::vector<Guess> guesses, std::size_t count) {
  std::vector<Point> picks;
  while (picks.size() < count && !guesses.empty()) {
    const auto lowest = std::ranges::min_element(guesses, {}, &Guess::estimate);
    const Point& pick = picks.emplace_back(std::move(lowest->config));
    guesses.erase(lowest);
    for (Guess& guess : guesses) {
      double differences = 0;
      for (std::size_t i = 0; i < pick.size(); ++i)
        differences += pick[i] == guess.config[i] ? 0 : 1;
      guess.estimate *= 1 + (kLikenessPenalty / std::max(differences * differences, 1.0));
    }
  }
  return picks;
}

}  // namespace ksweep::orchestrator::bayesian
