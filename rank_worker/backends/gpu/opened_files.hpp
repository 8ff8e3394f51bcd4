#pragma once

#include <functional>
#include <set>
#include <string>

namespace ksweep::worker {

/// The paths that this process opens for reading, on any thread, while `action` runs.
std::set<std::string> files_opened_by(const std::function<void()>& action);

}  // namespace ksweep::worker
