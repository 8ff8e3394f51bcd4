#pragma once

// A trial's sources as files that a person can edit, and the way back.

#include <span>

#include "common/device/device_facts.hpp"
#include "common/family/family.hpp"
#include "common/family/trial.hpp"
#include "common/support/files.hpp"

namespace ksweep::engine {

/// Writes the trial's sources into the folder as they were compiled, and returns the files. This
/// needs no device, so a failure on one machine can be examined on another.
std::vector<Path> write_trial_sources(const Family& family, const DeviceFacts& device,
                                      const Trial& trial, const Path& folder);

/// A folder replaces the files whose names it holds. A file replaces the source of its name, or
/// else the first, and the headers that lie beside it replace the stored ones.
FamilyFiles with_edited_sources(const Family& family, std::span<const std::string> edited);

}  // namespace ksweep::engine
