#pragma once

#include "common/protocol/child_messages.hpp"

namespace ksweep::worker {

/// The builds of the kernels with which the executor fills, compares and times. No trial can start
/// before they have ended, so they are split up if there is a compiler for each part.
std::vector<BuildRequest> check_requests(std::size_t compilers);

}  // namespace ksweep::worker
