#pragma once

#include "common/support/files.hpp"
#include "interop/recorded.hpp"

namespace ksweep::interop {

/// Adds a file of Kernel Tuner, T4 or rocMLIR, plain or gzipped. `compute_units` serves for
/// rocMLIR's files that lack the number, and is 0 if it is not known.
void import_file(const Path& path, std::int64_t compute_units, Recorded& recorded);

/// A result file, or any file that can be imported.
Results read_any_results(const Path& path, std::vector<std::string>& warnings);

}  // namespace ksweep::interop
