#pragma once

#include <string>

namespace ksweep::worker {

/// Makes this process an executor: the one process of a rank that touches the device. `arch` is the
/// user's `--arch`, if any. It returns an exit status only if no worker has started the process.
int serve_trials(const std::string& arch);

}  // namespace ksweep::worker
