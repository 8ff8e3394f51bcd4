#pragma once

// Other tools' files become manifests, so that a result file holds them as it does any family.

#include <string>

#include "common/formats/json.hpp"

namespace ksweep {

/// The TOML of a manifest whose keys and tables are those of the object, in its order.
std::string manifest_text(const Json& manifest);

/// With `_` for each character that a family's name cannot have.
std::string as_family_name(std::string_view name);

}  // namespace ksweep
