#pragma once

// Which of a reference's buffers may take other values, and recipes for such values.

#include <vector>

#include "common/plan/plan.hpp"
#include "rank_worker/executor/check_arguments.hpp"

namespace ksweep::worker {

/// One change for each buffer of the program.
using Changes = std::vector<device::Change>;

bool is_input(const Buffer& buffer);
/// Whether it is an input whose elements are random, perhaps before an `init` kernel works on them.
bool is_random(const Buffer& buffer);
/// Whether it is an input that a file, a formula or a kernel supplies.
bool is_supplied(const Buffer& buffer);
/// Whether it is tiny beside the largest input. Such integers are often lengths that set the time.
bool is_small(const Buffer& buffer, const Program& program);

/// Starts a change within the buffer's range. Its random numbers differ for each buffer and seed.
device::Change change_of(device::Change::Kind kind, const Buffer& buffer, std::uint64_t seed);

/// The inputs that keep their values when the others are drawn again.
enum class KeepInputs : std::uint8_t { nothing, small_integers, small_inputs };

/// Draws that share of the elements again.
Changes redrawn(const Program& program, std::uint64_t seed, KeepInputs kept, double share = 1);

/// A relative change of the inputs that is larger than any rounding in them or in the reference.
double perturbation_step(const Program& program);
/// Moves each real input by about `step` of itself, or by two roundings if that is more.
Changes perturbed(const Program& program, std::uint64_t seed, double step);

}  // namespace ksweep::worker
