#pragma once

#include "common/support/files.hpp"
#include "results/results.hpp"

namespace ksweep {

/// A test case for each trial; those that do not apply are skipped. A sweep in which nothing
/// passed has a failing case of its own. `file` is the result file, for the replay commands.
std::string junit_xml(const Results& results, const Path& file);

}  // namespace ksweep
