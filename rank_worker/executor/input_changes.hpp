#pragma once

// Which of a reference's buffers may take other values, and recipes for such values.

#include <vector>

#include "common/plan/plan.hpp"
#include "rank_worker/executor/check_arguments.hpp"

namespace ksweep::worker {

/// One for each buffer of the program.
using Changes = std::vector<device::Change>;

bool is_input(const Buffer& buffer);
/// An input whose elements are drawn from a range, perhaps before a kernel of its own works on
/// them.
bool is_drawn(const Buffer& buffer);
/// An input from a file, a formula or a kernel.
bool is_given(const Buffer& buffer);
/// An input that is tiny beside the largest. Such integers are often lengths, on which the time
/// depends.
bool is_small(const Buffer& buffer, const Program& program);

/// A change of this kind within the buffer's range, with random numbers of its own for each `seed`.
device::Change change_of(device::Change::Kind kind, const Buffer& buffer, std::uint64_t seed);

/// The inputs that are not drawn again.
enum class Kept : std::uint8_t { nothing, small_integers, small_inputs };

/// Draws that share of the elements again.
Changes redrawn(const Program& program, std::uint64_t seed, Kept kept, double share = 1);

/// A relative step that shows above all rounding, in the inputs and in the reference.
double perturbation_step(const Program& program);
/// Moves each real input by about `step` of itself, or by two roundings if that is more.
Changes perturbed(const Program& program, std::uint64_t seed, double step);

}  // namespace ksweep::worker
