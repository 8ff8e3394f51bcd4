#pragma once

// Other tools' files become manifests, so that a result file holds them as it does any family.

#include <string>

#include "common/json/json.hpp"

namespace ksweep::interop {

/// The TOML of a manifest whose keys and tables are those of the object, in its order.
std::string manifest_text(const Json& manifest);

}  // namespace ksweep::interop
