#pragma once

// A manifest with `operation = "gemm"` gives only an implementation. The operation's own file adds
// the problem parameters, the buffers, the reference and the tolerance.

#include <string_view>

#include "common/manifest/toml_item.hpp"

namespace ksweep {

/// Parses an operation's file. The files that it names get the prefix `kOperationFolder`.
TomlItem parse_operation(std::string_view name, const std::string& text);

/// The two files as one manifest that defines both the operation and the implementation. Throws if
/// the implementation would change what is computed. The result has keys that no file has:
/// `operation.name`, `operation.specialize`, `operation.constraints`, and in `problem.values` the
/// manifest's own values for the operation's parameters.
TomlItem with_operation(const TomlItem& manifest, const TomlItem& operation);

/// The manifest of stored files, joined with its operation if it names one.
TomlItem whole_manifest(const FamilyFiles& files);

}  // namespace ksweep
