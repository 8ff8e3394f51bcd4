#pragma once

#include "orchestrator/space/space.hpp"

namespace ksweep::orchestrator {

/// The exact number of valid points under these pins, or nothing if finding it takes more than
/// `effort` steps. Much faster than a census, which must tell what each constraint cuts.
std::optional<double> count_exact(const Space& space, const PartialPoint& pinned,
                                  std::uint64_t effort);

}  // namespace ksweep::orchestrator
