#pragma once

// Other tools' files are converted to manifests, so that a result file stores them like any family.

#include <string>

#include "common/json/json.hpp"

namespace ksweep::interop {

/// Writes the object as TOML, with its keys in order. toml++ cannot, since it sorts them and their
/// order is that of the parameters. The text must not change, since a resume compares it.
std::string manifest_text(const Json& manifest);

}  // namespace ksweep::interop
