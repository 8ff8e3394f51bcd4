#pragma once

#include "rank_worker/measure/stage.hpp"

namespace ksweep {

/// Compares the stage, after an execution, with the problem's data: outputs with the reference's,
/// and inputs, gaps and guard bands with how they started. Outputs with gaps are overwritten.
Outcome check(Support& support, const Stage& stage, const ProblemData& data);

/// The same for the reference's own execution: its outputs must be written and be numbers. Sets
/// the tolerances of `data`, which follow the size of those outputs.
Outcome check_reference(Support& support, const Stage& stage, ProblemData& data);

std::uint64_t checksum(Support& support, const ProblemData& data);

}  // namespace ksweep
