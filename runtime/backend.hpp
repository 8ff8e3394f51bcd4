#pragma once

// What each back end's build of the runtime defines.

#include "common/launch/kernel.hpp"
#include "common/library/shelf.hpp"

namespace ksweep::runtime::backend {

/// The library's shelf for the current device.
Shelf read_shelf(const Path& library);
std::unique_ptr<Module> load(const std::string& code, const DeviceFacts& device);
void zero(void* memory, std::size_t bytes, Stream stream);

}  // namespace ksweep::runtime::backend
