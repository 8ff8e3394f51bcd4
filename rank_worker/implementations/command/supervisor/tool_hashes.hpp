#pragma once

#include "common/device/tool_identity.hpp"
#include "common/family/family.hpp"
#include "rank_worker/supervisor/platform.hpp"

namespace ksweep::worker {

/// The children that run a command family's scripts, on the devices of any back end.
inline const ChildProgram kCommandProgram{"command", true};

/// Extends a toolchain by a hash of each variable, program and file that a command family names,
/// so that a resume notices a change. A result file of the first release has no such hashes, and
/// keeps its form while its programs stay the same. Throws if a program is missing.
std::string with_tool_hashes(const std::string& toolchain, const Family& family,
                             const DeviceFacts& device, bool build_only, const ToolHistory& history,
                             std::vector<std::string>& warnings);

}  // namespace ksweep::worker
