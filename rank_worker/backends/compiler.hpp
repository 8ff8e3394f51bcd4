#pragma once

#include <string>

#include "common/protocol/child_messages.hpp"

namespace ksweep::worker {

// Each back end's compiler defines these two.

/// Identifies the compiler. Throws an Error if it is not installed.
std::string toolchain_identity();
/// If the source does not compile, the Binary has a status and a message.
Binary compile(const BuildRequest& request);

/// The result of a build that failed with this log.
Binary failed_build(std::string_view log);

}  // namespace ksweep::worker
