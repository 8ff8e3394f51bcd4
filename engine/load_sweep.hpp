#pragma once

// Turns the user's files and options into the sweeps of a run.

#include <string>
#include <vector>

#include "common/protocol/record.hpp"
#include "common/sweep/sweep.hpp"

namespace ksweep {

/// Reads a sweep, a manifest, a T1 file or a built-in family's name. `given` holds the command
/// line's options, by their names in `run_options()`; they win over the file's.
Sweep load_sweep(const std::string& file, const std::vector<NamedText>& given,
                 RequiredPart need = RequiredPart::kernel);

/// Applies those of the given options that are in `run_options()`, for work without a sweep.
void apply_run_options(RunOptions& options, const std::vector<NamedText>& given);

/// The sweeps that `tune` runs: the built-in kernel of each operation in the logs, then the
/// implementations that `--family` names, then the vendors' libraries. Each problem has a value for
/// every parameter. The first sweep carries the inputs and the warnings of all.
std::vector<Sweep> load_tuning(const std::vector<std::string>& logs, std::vector<NamedText> given);

struct RunRequest {
  std::vector<Sweep> sweeps;  ///< The options of the first hold for the whole run.
  /// Picks the trials of earlier runs that are to be dropped from the file.
  std::function<bool(const Record&)> forget{};
};

/// Narrows a request of `tune` to the chosen problems, and makes it drop their earlier trials. A
/// choice is `all`, a family's name, or `NAME=VALUE` words with spaces or commas between them.
/// Throws if a choice matches no problem.
void redo_problems(const std::vector<std::string>& choices, RunRequest& request);

}  // namespace ksweep
