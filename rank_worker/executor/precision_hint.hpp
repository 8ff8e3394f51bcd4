#pragma once

#include "rank_worker/executor/check.hpp"

namespace ksweep::worker {

/// For outputs that are wrong only by what rounding to TF32 or 16 bits would explain: lines that
/// name the key for such a kernel. Each starts with a line break.
std::string precision_hints(CheckKernels& support, const WorkingBuffers& stage,
                            const InputSet& inputs, const Reports& reports);

}  // namespace ksweep::worker
