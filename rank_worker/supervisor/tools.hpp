#pragma once

// What a rank needs to know of a command family's programs.

#include "common/model/device_facts.hpp"
#include "common/model/sweep.hpp"

namespace ksweep {

/// Names the programs that a run will start, with their sizes and times, so that a resume sees a
/// change. Throws if one is missing. Those that depend on a parameter are left out.
std::string identify_tools(const Family& family, const DeviceFacts& device, bool build_only);

/// The variables with which a program sees only this one of the devices that the rank sees.
std::vector<std::string> only_device(const DeviceFacts& device, std::size_t index);

/// Lets the sweep run its family's list step whenever it needs those values, once for each command.
/// A listing that fails throws an Error.
void enable_listing(Sweep& sweep);

}  // namespace ksweep
