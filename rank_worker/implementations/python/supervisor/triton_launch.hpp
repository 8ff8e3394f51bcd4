#pragma once

// A Triton launch becomes an ordinary kernel launch once `programs/compile_triton.py` has built it.

#include "common/plan/plan.hpp"

namespace ksweep::worker {

/// The source of the build request. Launches for which Triton makes the same code get the same one.
std::string triton_request(const Launch& launch, const std::vector<Buffer>& buffers);

/// Gives the launch its block, shared memory and arguments from the compiler's facts. `scratch` is
/// the program's buffer for Triton's own use, which is made large enough.
void lower_triton_launch(Launch& launch, const std::string& facts, std::vector<Buffer>& buffers,
                         std::size_t scratch);

}  // namespace ksweep::worker
