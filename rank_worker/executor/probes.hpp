#pragma once

// A probe runs the reference on slightly or wholly different inputs, to learn how much error each
// element of its outputs may have.

#include "rank_worker/executor/check.hpp"
#include "rank_worker/executor/reference.hpp"

namespace ksweep::worker {

/// Compares the kernel's stage with a set. While the kernel comes near its tolerance, probes widen
/// that. They only ever widen it, and up to a fixed number of them, so the verdict does not depend
/// on how many earlier trials have needed.
Reports compare_with_probes(Reference& reference, const WorkingBuffers& stage, InputSet& inputs,
                            bool damage_too);

/// How near other inputs must be to explain a result.
enum class Nearness : std::uint8_t {
  rounding,  ///< Reals move by two roundings, and only integer outputs are excused.
  summing,   ///< Reals move as far as a sum's errors, and integers by 1.
};

/// Puts right those elements on the kernel's stage that the reference also gives for nearly the
/// same inputs, as with a tie for a maximum.
void excuse_ties(Reference& reference, const WorkingBuffers& stage, const InputSet& inputs,
                 Nearness nearness);

/// Counts the terms of sums in 16 bits, whose tolerance would be of no use with a guessed length.
void measure_reductions(Reference& reference, InputSet& inputs);

}  // namespace ksweep::worker
