#pragma once

#include "common/manifest/toml_item.hpp"

namespace ksweep {

/// What kind of values an entry of `[problem]` or `[tune]` lists.
ValueKind kind_of_domain(const TomlItem& item);

/// Reads such an entry as the values of the family's parameter at `index`.
Domain read_domain(const TomlItem& item, const Family& family, std::size_t index);

}  // namespace ksweep
