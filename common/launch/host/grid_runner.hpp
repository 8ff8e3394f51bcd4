#pragma once

#include <cstdint>
#include <span>

#include "common/launch/host/context.hpp"

namespace ksweep::host {

/// Runs a kernel's blocks in turn, on the calling thread. The context gives the grid and block
/// sizes. Throws an Error if a block writes past its dynamic shared memory.
void run_grid(Context& context, const Entry& entry, void** arguments, int shared_bytes,
              std::span<char> static_shared);

/// From now on, each block finds this word, repeated, in its shared memory. The default is NaN.
void set_unwritten_shared_memory(std::uint32_t word);

}  // namespace ksweep::host
