#pragma once

// T1, the input format of Kernel Tuner and KTT.

#include "common/formats/sweep_file.hpp"
#include "common/support/files.hpp"

namespace ksweep {

bool is_t1_file(const Path& path);

/// With `Need::space`, the kernel's specification is not read. What ksweep cannot do is an error,
/// or a warning of the sweep if the results do not depend on it.
Sweep read_t1_file(const Path& path, Need need);

}  // namespace ksweep
