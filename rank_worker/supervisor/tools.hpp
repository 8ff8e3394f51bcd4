#pragma once

// What a rank needs to know of a command family's programs.

#include "common/device/device_facts.hpp"
#include "common/device/tool_identity.hpp"
#include "common/sweep/sweep.hpp"

namespace ksweep::worker {

/// Adds a line for each variable, program and file that a command family names, so that a resume
/// sees a change. A file of the first release keeps its form while its programs stay the same.
/// Throws if a program is missing.
std::string with_tools(const std::string& toolchain, const Family& family,
                       const DeviceFacts& device, bool build_only, const ToolHistory& history,
                       std::vector<std::string>& warnings);

/// The variables with which a program sees only this one of the devices that the rank sees.
std::vector<std::string> only_device(const DeviceFacts& device, std::size_t index);

/// Lets the sweep run its family's list step whenever it needs those values, once for each command.
/// A listing that fails throws an Error.
void enable_listing(Sweep& sweep);

}  // namespace ksweep::worker
