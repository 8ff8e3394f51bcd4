#pragma once

#include "orchestrator/space/space.hpp"

namespace ksweep {

/// The exact number of valid points under these pins, or nothing if finding it takes more than
/// `effort` steps. Much faster than a census, which must tell what each constraint cuts.
std::optional<double> count_points(const Space& space, const Pinned& pinned, std::uint64_t effort);

}  // namespace ksweep
