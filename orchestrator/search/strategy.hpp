#pragma once

#include <memory>
#include <optional>
#include <span>

#include "orchestrator/space/space.hpp"

namespace ksweep {

/// Proposes the trials of a space, each at most once. Many may be in flight at a time.
class Strategy {
 public:
  virtual ~Strategy() = default;
  /// Nothing once the space is used up.
  virtual std::optional<Trial> ask() = 0;
};

/// The space and the problems must outlive the strategy.
using MakeStrategy = std::unique_ptr<Strategy> (*)(const Space&, std::span<const Pinned> problems,
                                                   std::uint64_t seed);

std::unique_ptr<Strategy> make_grid(const Space& space, std::span<const Pinned> problems,
                                    std::uint64_t seed);
std::unique_ptr<Strategy> make_random(const Space& space, std::span<const Pinned> problems,
                                      std::uint64_t seed);

std::unique_ptr<Strategy> make_hunt(const Space& space, std::span<const Pinned> problems,
                                    std::uint64_t seed);

/// Throws on an unknown name.
MakeStrategy find_strategy(const std::string& name);

}  // namespace ksweep
