#pragma once

#include <functional>

#include "common/manifest/toml_item.hpp"

namespace ksweep {

/// How a file is read: as a kernel with its headers, as a buffer's bytes, or as plain text.
enum class SourceKind : unsigned char { code, data, text };

/// Adds the file that an item names to the family's sources, and gives its index.
using AddSource = std::function<std::size_t(const TomlItem& name, SourceKind kind)>;

/// Reads the buffers, launches and references of a manifest whose names are known.
void read_kernels(const TomlItem& root, Family& family, const AddSource& add_source);

}  // namespace ksweep
