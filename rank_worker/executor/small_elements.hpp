#pragma once

// The tolerance lets tiny elements be wholly wrong, since a right kernel may get them as the
// difference of large numbers, as in `1 + tanh(x)`. But such a kernel has errors of the same size
// in the next larger elements. One that is accurate there, and wholly wrong below, has a fault.

#include "rank_worker/executor/working_buffers.hpp"

namespace ksweep::worker {

/// A description of that fault, if a stage whose outputs match the set has it.
std::optional<std::string> find_wrong_small_elements(CheckKernels& support,
                                                     const WorkingBuffers& stage,
                                                     const InputSet& inputs);

}  // namespace ksweep::worker
