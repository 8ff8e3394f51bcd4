#pragma once

#include <string>

#include "common/protocol/child_messages.hpp"

namespace ksweep::worker {

// Each back end's compiler defines these two.

/// Throws an Error if the compiler is not there.
std::string toolchain_identity();
/// A source that the compiler refuses is a Binary with a message.
Binary compile(const BuildRequest& request);

/// The Binary for a compiler's complaint.
Binary refused(std::string_view log);

}  // namespace ksweep::worker
