#pragma once

// Modules and device facts on a GPU. This is written against HIP, and built once for each vendor.

#include <type_traits>

#include "common/device/device_facts.hpp"
#include "common/launch/gpu/hip_api.hpp"
#include "common/launch/kernel.hpp"

namespace ksweep::gpu {

/// Throws an Error with the vendor's message, unless the call succeeded.
void check(hipError_t error);

template <auto Destroy>
struct Destroyer {
  void operator()(auto* handle) const { static_cast<void>(Destroy(handle)); }
};
template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

/// Loads a code object on the current device.
std::unique_ptr<Module> load_module(std::string code);

DeviceFacts facts_of(int index);

}  // namespace ksweep::gpu
