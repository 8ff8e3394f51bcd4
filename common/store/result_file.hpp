#pragma once

#include "common/model/results.hpp"
#include "common/support/error.hpp"
#include "common/support/files.hpp"

namespace ksweep {

/// Writes a new HDF5 file at `path`. Its replay commands name the file `published_as`.
void write_result_file(const Results& results, const Path& path, const Path& published_as);

/// The file is not damaged, but comes from a later ksweep.
class NewerFormat : public Error {
 public:
  using Error::Error;
};

Results read_result_file(const Path& path);

std::string replay_command(const Path& result_file, TrialId id);

}  // namespace ksweep
