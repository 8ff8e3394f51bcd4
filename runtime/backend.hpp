#pragma once

// What each back end's build of the runtime defines.

#include <mutex>

#include "common/launch/kernel.hpp"
#include "kernel_library/device_library.hpp"

namespace ksweep::runtime::backend {

/// The index of the calling thread's current device.
int current_device();
/// Reads the part of the library that is for this device.
DeviceLibrary read_device_library(const Path& library, int device);
/// The mutex that a library's launches must hold.
std::shared_ptr<std::mutex> launch_mutex();
std::unique_ptr<Module> load(const std::string& code, const DeviceFacts& device);
void zero(void* memory, std::size_t bytes, Stream stream);

}  // namespace ksweep::runtime::backend
