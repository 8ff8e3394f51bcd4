#pragma once

#include "common/manifest/toml_item.hpp"

namespace ksweep {

/// Reads the keys that say how a family's sources are built: the compiler, its options and the
/// macros. The family must have its launches.
void read_build_keys(const TomlItem& root, Family& family);

}  // namespace ksweep
