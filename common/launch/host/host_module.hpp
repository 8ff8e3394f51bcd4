#pragma once

#include "common/device/device_facts.hpp"
#include "common/launch/kernel.hpp"

namespace ksweep::host {

/// Its kernels run at once, on the calling thread, and only one in a process may run at a time.
std::unique_ptr<Module> load_module(const std::string& code, int wave_size);

/// `arch` is `wave32`, `wave64`, or an AMD GPU's whose matrix instructions are to be emulated.
DeviceFacts facts_of(const std::string& arch);

}  // namespace ksweep::host
