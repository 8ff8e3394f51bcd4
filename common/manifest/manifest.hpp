#pragma once

#include <string>
#include <vector>

#include "common/family/family.hpp"
#include "common/manifest/builtins.hpp"
#include "common/manifest/headers.hpp"

namespace ksweep {

/// Reads a manifest and the sources that it names.
Family load_family(const Path& manifest);

/// Parses stored files, without touching the file system.
Family parse_family(const FamilyFiles& files);

/// Finds the files of the manifest that lies at `manifest.name`.
Locate locate_beside(const NamedText& manifest);

/// Replaces each character that a family's name cannot have with `_`.
std::string as_family_name(std::string_view name);

}  // namespace ksweep
