#pragma once

#include "common/support/random.hpp"
#include "orchestrator/space/space.hpp"

namespace ksweep::orchestrator {

/// Draws random points by rejection sampling: it picks each parameter uniformly in turn, and stops
/// as soon as a constraint is false.
///
/// Most draws are rejected, and a resume repeats them all. A draw therefore works on hashes of its
/// picks, and evaluates a domain or a constraint only if the result is not cached.
class RandomSampler {
 public:
  explicit RandomSampler(const Space& space);

  /// Draws one problem and, if that is valid, up to `configs` configs until one is valid too.
  std::optional<Trial> draw(const PartialPoint& pinned, Random& random, int configs);

 private:
  struct CachedDomain {
    std::uint64_t key = 0;
    DomainValues choices;
  };
  struct Level {
    std::vector<CachedDomain> cached;  ///< A direct-mapped cache.
    const DomainValues* choices = nullptr;
    std::uint64_t pick = 0;
    std::uint64_t hash = 0;  ///< Identifies the picked value among those of this parameter.
  };

  [[nodiscard]] std::uint64_t key_of(std::uint64_t start,
                                     const std::vector<std::size_t>& parameters) const;
  Scope& scope_at(std::size_t depth);
  bool draw_levels(const PartialPoint& pinned, Random& random, std::size_t first, std::size_t end);
  bool excluded(std::size_t depth);
  const CachedDomain& choices(const PartialPoint& pinned, std::size_t depth);

  const Space* space_;
  Scope scope_;
  std::size_t in_scope_ = 0;  ///< How many of the current draw's picks are set in `scope_`.
  std::vector<Level> levels_;
  /// The parameters that each depth's constraints have read so far.
  std::vector<std::vector<std::size_t>> reads_;
  /// A direct-mapped cache of keys, whose lowest bit is set if the point is excluded.
  std::vector<std::uint64_t> exclusions_;
};

}  // namespace ksweep::orchestrator
