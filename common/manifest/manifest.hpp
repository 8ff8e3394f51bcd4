#pragma once

#include <string>
#include <vector>

#include "common/family/family.hpp"
#include "common/support/files.hpp"

namespace ksweep {

/// Reads a manifest and the sources that it names.
Family load_family(const Path& manifest);

/// The same family again, without touching the file system.
Family parse_family(const FamilyFiles& files);

/// The path of its manifest.
Path builtin_family(const std::string& name);

/// A file, a folder that holds `kernel.toml`, or the name of a built-in family, as a file's path.
Path find_family(const std::string& name, const Path& relative_to);

/// A source to stand in for a stored one: a user's own, or one that `replay` wrote out.
std::string read_edited_source(const Path& file);

/// With `_` for each character that a family's name cannot have.
std::string as_family_name(std::string_view name);

}  // namespace ksweep
