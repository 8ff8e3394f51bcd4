#pragma once

// Compares a stage, after an execution, with a set of inputs and the reference's results for them.

#include "rank_worker/executor/working_buffers.hpp"

namespace ksweep::worker {

/// One for each buffer.
using Reports = std::vector<device::Report>;

device::Comparison comparison_of(const WorkingBuffers& stage, const InputSet& inputs,
                                 std::size_t buffer);

/// Compares the outputs. With `damage_too`, it also looks for changes in inputs and guard bands.
Reports compare(CheckKernels& support, const WorkingBuffers& stage, const InputSet& inputs,
                bool damage_too);

bool outputs_match(const Reports& reports);
/// Whether neither zeros nor an untouched buffer would have matched.
bool proves_something(const device::Report& report);
/// The largest finite error over its tolerance.
double error_ratio(const device::Report& report);
std::int64_t worst_index(const device::Report& report);

/// Words the findings of `compare`, and looks for writes in the outputs' gaps. Outputs with gaps
/// are left as the reference's.
Outcome judge(CheckKernels& support, const WorkingBuffers& stage, const InputSet& inputs,
              const Reports& reports);

/// For the reference's own execution: its outputs must be written and be numbers, and nothing else
/// may change. Notes the sizes of those outputs in `inputs`.
Outcome judge_reference(CheckKernels& support, const WorkingBuffers& stage, InputSet& inputs);

}  // namespace ksweep::worker
