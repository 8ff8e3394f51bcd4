#pragma once

#include <sys/types.h>

#include <vector>

namespace ksweep {

/// This process's children, their children and so on, each after its parent.
std::vector<pid_t> descendants();

}  // namespace ksweep
