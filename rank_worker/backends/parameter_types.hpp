#pragma once

// Asks a C++ compiler for the types of a kernel's parameters. Code objects record only their
// sizes, so the source is extended by a variable whose mangled name holds the kernel's type.

#include <string>
#include <vector>

#include "common/protocol/child_messages.hpp"

namespace ksweep::worker {

/// The text to append to a source that may define these kernels.
std::string signature_probe(const std::vector<std::string>& entries);

/// Sets `parameter_types` of the binary's kernels. Templates and overloaded kernels get none.
void read_parameter_types(const std::vector<std::string>& entries, Binary& binary);

}  // namespace ksweep::worker
