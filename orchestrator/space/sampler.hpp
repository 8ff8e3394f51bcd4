#pragma once

#include "common/support/random.hpp"
#include "orchestrator/space/space.hpp"

namespace ksweep::orchestrator {

/// Draws points of a space: each parameter uniformly, until a constraint excludes the point.
///
/// Most draws are excluded, and a resume repeats them all. So a draw handles only hashes of its
/// picks, and evaluates a domain or a constraint only for picks that it does not remember.
class RandomSampler {
 public:
  explicit RandomSampler(const Space& space);

  /// A valid problem gets this many `configs` to find one that is valid too.
  std::optional<Trial> draw(const PartialPoint& pinned, Random& random, int configs);

 private:
  struct Known {
    std::uint64_t key = 0;
    DomainValues choices;
  };
  struct Level {
    std::vector<Known> known;  ///< By key, modulo its size.
    const DomainValues* choices = nullptr;
    std::uint64_t pick = 0;
    std::uint64_t hash = 0;  ///< Equal only for equal values of this parameter.
  };

  [[nodiscard]] std::uint64_t key_of(std::uint64_t start,
                                     const std::vector<std::size_t>& parameters) const;
  Scope& scope_at(std::size_t depth);
  bool draw_levels(const PartialPoint& pinned, Random& random, std::size_t first, std::size_t end);
  bool excluded(std::size_t depth);
  const Known& choices(const PartialPoint& pinned, std::size_t depth);

  const Space* space_;
  Scope scope_;
  std::size_t in_scope_ = 0;  ///< How many of this draw's picks `scope_` has.
  std::vector<Level> levels_;
  std::vector<std::vector<std::size_t>> reads_;  ///< By depth.
  std::vector<std::uint64_t> verdicts_;  ///< A key, with its lowest bit set if it is excluded.
};

}  // namespace ksweep::orchestrator
