#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "common/support/files.hpp"

namespace ksweep {

/// The numbers of CPU cores, in rising order.
using Cores = std::vector<std::int64_t>;

/// The cores that this process may run on.
Cores allowed_cores();

/// The cores of a PCI device's NUMA node; none if the system does not say.
Cores cores_near(const std::string& address, const Path& devices = "/sys/bus/pci/devices");

/// Binds a process (0 for this one) and the children that it starts later. Binding affects only
/// speed, so a failure is ignored.
void bind_to(const Cores& cores, pid_t process = 0);

}  // namespace ksweep
