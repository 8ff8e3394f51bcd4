#pragma once

// Compares the working buffers, after an execution, with the reference's results.

#include "rank_worker/executor/working_buffers.hpp"

namespace ksweep::worker {

/// One report for each buffer of the program.
using Reports = std::vector<device::Report>;

device::Comparison comparison_of(const WorkingBuffers& working, const InputSet& inputs,
                                 std::size_t buffer);
/// Describes one element of an output. Waits for the device.
device::Element element_at(const WorkingBuffers& working, const InputSet& inputs,
                           std::size_t buffer, std::int64_t index);

/// Compares the outputs. With `also_stray_writes`, it looks for changes in inputs and guard bands.
Reports compare(const WorkingBuffers& working, const InputSet& inputs, bool also_stray_writes);

bool outputs_match(const Reports& reports);
/// Whether neither zeros nor an untouched buffer would have matched.
bool proves_something(const device::Report& report);
/// The largest finite error over its tolerance.
double error_ratio(const device::Report& report);
std::int64_t worst_index(const device::Report& report);

/// Turns the reports of `compare` into an outcome, and looks for writes in the outputs' gaps. That
/// leaves the reference's values in outputs with gaps.
Outcome outcome_of(const WorkingBuffers& working, const InputSet& inputs, const Reports& reports);

/// Checks the reference's own execution: its outputs must be written and be numbers, and nothing
/// else may change. Stores the magnitudes of those outputs in `inputs`.
Outcome check_reference(const WorkingBuffers& working, InputSet& inputs);

/// Gives lines that name the manifest's key for outputs whose errors rounding to TF32 or to 16 bits
/// would explain. Each starts with a line break.
std::string precision_hints(const WorkingBuffers& working, const InputSet& inputs,
                            const Reports& reports);

}  // namespace ksweep::worker
