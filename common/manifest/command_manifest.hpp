#pragma once

#include "common/manifest/toml_item.hpp"

namespace ksweep {

/// The tuning parameter whose values a `[command]` table's list step gives, if it has one. The item
/// has the parameter's name, and no value.
std::optional<TomlItem> listed_parameter(const TomlItem& table);

/// Reads that table into a family whose names are known, and whose manifest's path is absolute.
void read_commands(const TomlItem& table, Family& family);

}  // namespace ksweep
