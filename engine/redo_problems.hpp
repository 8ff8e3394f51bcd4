#pragma once

#include "engine/run_sweep.hpp"

namespace ksweep::engine {

/// Narrows a request of `tune` to the chosen problems, and makes it drop their earlier trials. A
/// choice is `all`, a family's name, or `NAME=VALUE` words with spaces or commas between them.
/// Throws if a choice matches no problem.
void redo_problems(const std::vector<std::string>& choices, RunRequest& request);

}  // namespace ksweep::engine
