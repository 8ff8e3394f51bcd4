#pragma once

#include <optional>
#include <string>

#include "common/protocol/child_messages.hpp"

namespace ksweep::worker {

/// How a launch's arguments differ from the kernel's parameters in number, size or type, if they
/// do. `buffers` are those of the launch's program.
std::optional<std::string> argument_mismatch(const Launch& launch, const KernelInfo& kernel,
                                             const std::vector<Buffer>& buffers);

}  // namespace ksweep::worker
