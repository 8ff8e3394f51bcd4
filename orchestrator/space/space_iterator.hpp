#pragma once

#include <span>

#include "common/support/random.hpp"
#include "orchestrator/space/search_limit.hpp"
#include "orchestrator/space/space.hpp"

namespace ksweep::orchestrator {

/// Goes through the valid points of a space, depth first, with the last parameter fastest.
class SpaceIterator {
 public:
  enum class Step : unsigned char { found, end, gave_up };

  /// Points are the first `depth` parameters. With `shuffle`, each parameter's values start at a
  /// random one and wrap around, and so do the entries of `problems`.
  SpaceIterator(const Space& space, std::span<const PartialPoint> problems, std::size_t depth,
                std::optional<Random> shuffle = {});

  /// Gives up when `effort`, which counts the values tried, reaches 0, or at the limit. It can go
  /// on from there.
  Step next(std::uint64_t& effort, SearchLimit& limit);
  /// False at the end. Throws TooSparse if the constraints leave too little to find.
  bool next();
  /// Names the constraint that has excluded the most.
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

  /// True if the point is whole.
  bool descend();

  const Space* space_;
  std::span<const PartialPoint> problems_;
  std::size_t depth_;
  std::optional<Random> shuffle_;
  Scope scope_;
  std::size_t first_problem_;
  std::size_t problems_taken_ = 0;
  std::vector<Level> levels_;
  std::vector<std::uint64_t> excluded_;  ///< By constraint.
  bool found_any_ = false;
};

/// The values that may be tried in search of one point.
inline constexpr std::uint64_t kMaxEffort = 50'000'000;

}  // namespace ksweep::orchestrator
