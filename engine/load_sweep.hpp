#pragma once

#include <string>
#include <vector>

#include "common/sweep/sweep.hpp"

namespace ksweep {

/// Reads a sweep, a manifest, a T1 file or a built-in family's name. `given` holds the command
/// line's options, by their names in `run_options()`; they win over the file's.
Sweep load_sweep(const std::string& file, const std::vector<NamedText>& given,
                 RequiredPart need = RequiredPart::kernel);

/// Applies those of the given options that are in `run_options()`, for work without a sweep.
void apply_run_options(RunOptions& options, const std::vector<NamedText>& given);

}  // namespace ksweep
