#pragma once

// T1, the input format of Kernel Tuner and KTT.

#include "common/support/files.hpp"
#include "common/sweep/sweep.hpp"

namespace ksweep::interop {

bool is_t1_file(const Path& path);

/// Converts a T1 file to a sweep. With `RequiredPart::space`, the kernel's specification is not
/// read. An unsupported feature is an error, or only a warning if the results do not depend on it.
Sweep read_t1_file(const Path& path, RequiredPart need);

}  // namespace ksweep::interop
