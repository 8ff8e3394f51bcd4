#pragma once

#include "common/support/files.hpp"
#include "results/results.hpp"

namespace ksweep {

/// JUnit XML with a test case for each trial, in which invalid trials are skipped. A sweep in which
/// nothing passed gets a failing case of its own. The replay commands name `file`.
std::string junit_xml(const Results& results, const Path& file);

}  // namespace ksweep
