#pragma once

#include <string>
#include <vector>

#include "common/family/family.hpp"
#include "common/manifest/builtins.hpp"

namespace ksweep {

/// Reads a manifest and the sources that it names.
Family load_family(const Path& manifest);

/// Parses stored files, without touching the file system.
Family parse_family(const FamilyFiles& files);

/// Reads a source that replaces a stored one: a user's own, or one that `replay` wrote out.
std::string read_edited_source(const Path& file, const FamilyFiles& files);

/// Replaces each character that a family's name cannot have with `_`.
std::string as_family_name(std::string_view name);

}  // namespace ksweep
