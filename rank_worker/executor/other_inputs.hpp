#pragma once

#include "rank_worker/executor/reference.hpp"

namespace ksweep::worker {

/// Makes `data.other`: a second draw of the inputs, on which a kernel cannot pass by keeping or
/// remembering its first answer.
void make_other_inputs(Reference& reference, ProblemData& data);

}  // namespace ksweep::worker
