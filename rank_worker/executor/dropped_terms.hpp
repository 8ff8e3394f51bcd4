#pragma once

// The tolerance of a long sum, or of one in 16 bits, can hide whole terms. On coarse inputs, which
// are small multiples of a power of two, many operations are exact, so a much smaller difference
// shows. Since others are not exact, such a difference is only a lead. The search then narrows the
// inputs down to one element whose effect the kernel gets plainly wrong.

#include "rank_worker/executor/reference.hpp"

namespace ksweep::worker {

/// Runs the kernel on its stage with these inputs, and waits for it.
using RunKernel = std::function<void(const InputSet&)>;

/// Makes `data.last_term`: a coarse set in which only the last element of the largest input stands
/// out, and one in which none does. Most dropped terms are the last, and the result may be too
/// coarse to show them beside all the others.
void make_last_term_inputs(Reference& reference, ProblemData& data);

/// A description of how the kernel gets that element wrong, if it does.
std::optional<std::string> find_wrong_last_term(Reference& reference, const WorkingBuffers& stage,
                                                const RunKernel& run_kernel,
                                                const ProblemData& data);

/// Makes `data.coarse`, if a tolerance may hide a term.
void make_coarse_inputs(Reference& reference, ProblemData& data);

/// A description of a term that the kernel drops or gets wrong, if one is found.
std::optional<std::string> find_wrong_term(Reference& reference, const WorkingBuffers& stage,
                                           const RunKernel& run_kernel, ProblemData& data);

}  // namespace ksweep::worker
