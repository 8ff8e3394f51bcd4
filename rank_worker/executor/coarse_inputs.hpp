#pragma once

// Coarse inputs are small multiples of a power of two. Many operations on them are exact, so a
// dropped term shows that the tolerance of a long sum, or of a sum in 16 bits, would hide.

#include "rank_worker/executor/reference.hpp"

namespace ksweep::worker {

/// The indices of the buffers that can take coarse values, the largest first.
std::vector<std::size_t> coarse_buffers(const Program& program);
Changes coarse_changes(const Reference& reference, std::uint64_t draw);
/// Makes one input uniform but for its last element, which takes the value furthest from the rest.
Changes last_term_changes(const Reference& reference, std::size_t input);
double summing_epsilon(const Buffer& output);

}  // namespace ksweep::worker
