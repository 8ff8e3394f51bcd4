#pragma once

#include "common/device/device_facts.hpp"
#include "common/launch/kernel.hpp"

namespace ksweep::host {

/// Loads a host binary. Its kernels run on the calling thread, and only one at a time in a process.
std::unique_ptr<Module> load_module(const std::string& code, int wave_size);

/// `arch` is `wave32`, `wave64`, or an AMD architecture whose matrix instructions are emulated.
DeviceFacts facts_of(const std::string& arch);

}  // namespace ksweep::host
