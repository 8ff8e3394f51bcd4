#pragma once

// A probe runs the reference on slightly or wholly different inputs, to learn how much error each
// element of its outputs may have.

#include "rank_worker/executor/check.hpp"
#include "rank_worker/executor/reference.hpp"

namespace ksweep::worker {

/// Compares the kernel's outputs with a set. While they come near their tolerance, probes widen it.
/// Probes never narrow it and their number is limited, so the verdict does not depend on how many
/// earlier trials have needed.
Reports compare_with_probes(Reference& reference, const WorkingBuffers& working, InputSet& inputs,
                            bool also_stray_writes);

/// How near other inputs must be to explain a result.
enum class TieDistance : std::uint8_t {
  rounding,  ///< Reals move by two roundings, and only integer outputs are excused.
  summing,   ///< Reals move as far as a sum's errors, and integers by 1.
};

/// Replaces a wrong element by the expected value if the reference also gives the wrong one for
/// nearly the same inputs, as when two values tie for a maximum.
void excuse_ties(Reference& reference, const WorkingBuffers& working, const InputSet& inputs,
                 TieDistance distance);

/// Counts the terms of sums in 16 bits, whose tolerance would be useless with a guessed length.
void measure_reductions(Reference& reference, InputSet& inputs);

}  // namespace ksweep::worker
