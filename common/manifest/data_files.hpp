#pragma once

// The files that `init = { file = ... }` names may be large, so they are kept apart from the
// family's sources. A source holds only the file's id, which `npy.hpp` explains. The
// content is stored once under that id, and the executor reads it from a folder of such files.

#include <functional>

#include "common/family/family.hpp"
#include "common/family/npy.hpp"
#include "common/support/files.hpp"

namespace ksweep {

/// Both add the content to `data`, and return its id.
std::string add_data(DataFiles& data, std::string content);
std::string add_data_file(DataFiles& data, const Path& file);

/// Writes each file into the folder under its id, unless it is there.
void save_data(const DataFiles& data, const Path& folder);

/// Completes files that were read from a result file or a journal, and migrates those of release
/// 0.1. `read` gives the content of an id that `known` lacks, which is then added to `known`.
void restore_data(FamilyFiles& files, DataFiles& known,
                  const std::function<std::string(const std::string& id)>& read);

}  // namespace ksweep
