#pragma once

#include "common/manifest/family_sources.hpp"

namespace ksweep {

/// Reads the buffers, launches and references of a manifest whose names are known.
void read_kernels(const TomlItem& root, Family& family, FamilySources& sources);

}  // namespace ksweep
