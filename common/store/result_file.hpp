#pragma once

#include "common/model/results.hpp"
#include "common/support/files.hpp"

namespace ksweep {

/// Writes a new HDF5 file at `path`. Its replay commands name the file `published_as`.
void write_result_file(const Results& results, const Path& path, const Path& published_as);

Results read_result_file(const Path& path);

std::string replay_command(const Path& result_file, TrialId id);

}  // namespace ksweep
