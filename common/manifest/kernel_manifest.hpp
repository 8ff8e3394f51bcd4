#pragma once

#include <functional>

#include "common/manifest/toml_item.hpp"

namespace ksweep {

/// Adds the file that an item names to the family's sources, as code or as data, and gives its
/// index.
using AddSource = std::function<std::size_t(const TomlItem& name, bool data)>;

/// Reads the buffers, launches and references of a manifest whose names are known.
void read_kernels(const TomlItem& root, Family& family, const AddSource& add_source);

}  // namespace ksweep
