#pragma once

#include "rank_worker/executor/device.hpp"

namespace ksweep::worker {

/// cuBLASLt's matrix product, with the arguments of `configs/kernels/cublaslt/kernel.toml`. The
/// library is loaded only now, so that ksweep runs where it is not installed.
std::unique_ptr<Kernel> cublaslt_call(const Launch& launch, Device& device);

}  // namespace ksweep::worker
