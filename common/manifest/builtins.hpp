#pragma once

// Finds manifests and operations by name: beside the file that names them, or among those that
// ksweep installs.

#include <string>

#include "common/support/files.hpp"

namespace ksweep {

/// The paths of a built-in family's manifest and of a built-in operation's file.
Path builtin_family(const std::string& name);
Path builtin_operation(const std::string& name);
/// The folder of the headers that every kernel may include.
Path builtin_headers();

/// `name` is a file, a folder that holds `kernel.toml`, or a built-in family. Returns the file.
Path find_family(const std::string& name, const Path& relative_to);
/// The same, but a built-in sweep of this name comes before a built-in family.
Path find_sweep(const std::string& name);
/// The same for an operation, whose folder holds `operation.toml`.
Path find_operation(const std::string& name, const Path& relative_to);

}  // namespace ksweep
