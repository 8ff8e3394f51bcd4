#pragma once

#include <span>

#include "common/support/random.hpp"
#include "orchestrator/space/search_limit.hpp"
#include "orchestrator/space/space.hpp"

namespace ksweep::orchestrator {

/// Enumerates the valid points of a space depth first, with the last parameter varying fastest.
class SpaceIterator {
 public:
  enum class Step : unsigned char { found, end, gave_up };

  /// A point consists of the first `depth` parameters. With `shuffle`, the values of each
  /// parameter, and the entries of `problems`, start at a random position and wrap around.
  SpaceIterator(const Space& space, std::span<const PartialPoint> problems, std::size_t depth,
                std::optional<Random> shuffle = {});

  /// Moves to the next point. Each value tried takes 1 from `effort`. The iterator gives up when
  /// that reaches 0 or the limit is reached, and a later call continues from there.
  Step next(std::uint64_t& effort, SearchLimit& limit);
  /// Moves to the next point; false at the end. Throws TooSparse if it finds none in time.
  bool next();
  /// Throws TooSparse, naming the constraint that has excluded the most points.
  [[noreturn]] void fail_too_sparse(const SearchLimit& limit) const;

  Scope& scope() { return scope_; }
  /// The entry of `problems` that the point comes from.
  [[nodiscard]] std::size_t entry() const {
    return (first_problem_ + problems_taken_ - 1) % problems_.size();
  }

 private:
  struct Level {
    DomainValues choices;
    std::uint64_t first;
    std::uint64_t taken = 0;
  };

  /// Tests the last value set and opens the next level. Returns true at a complete, valid point.
  bool descend();

  const Space* space_;
  std::span<const PartialPoint> problems_;
  std::size_t depth_;
  std::optional<Random> shuffle_;
  Scope scope_;
  std::size_t first_problem_;
  std::size_t problems_taken_ = 0;
  std::vector<Level> levels_;
  std::vector<std::uint64_t> excluded_;  ///< How often each constraint was false.
  bool found_any_ = false;
};

/// The most values that may be tried in the search for one point.
inline constexpr std::uint64_t kMaxEffort = 50'000'000;

}  // namespace ksweep::orchestrator
