#pragma once

#include <optional>
#include <string>

#include "common/support/files.hpp"

namespace ksweep::engine {

/// A commented manifest for a kernel of this source, with `TODO` at each guess. `folder` is where
/// it will lie. Throws unless `entry`, or else the source's only kernel, is found.
std::string first_manifest(const Path& source, const std::optional<std::string>& entry,
                           const Path& folder);

}  // namespace ksweep::engine
