#pragma once

#include "engine/replay.hpp"

namespace ksweep::engine {

/// A recorded failure may be flaky, so it gets this many tries to fail again.
inline constexpr int kTriesToReproduce = 3;

struct ShrunkFailure {
  Record record;                         ///< Of the smallest trial that failed in the same way.
  std::vector<std::string> assignments;  ///< `NAME=VALUE` for each parameter that changed.
  std::size_t tries;
  bool smallest;  ///< False if time ran out first.
};

/// Looks for the smallest trial that fails as `original` does. Returns nothing if `original` no
/// longer fails. The overrides and the options are those of `TrialReplayer`.
std::optional<ShrunkFailure> shrink_failure(const Results& results, const Record& original,
                                            const ReplayOverrides& overrides, RunOptions base,
                                            double limit_s, const Warn& warn);

}  // namespace ksweep::engine
