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

/// The text to append to a source that may define these kernels.
std::string signature_probe(const std::vector<std::string>& entries);

/// Sets `parameter_types` of the binary's kernels. Templates and overloaded kernels get none.
void read_parameter_types(const std::vector<std::string>& entries, Binary& binary);

}  // namespace ksweep::worker
