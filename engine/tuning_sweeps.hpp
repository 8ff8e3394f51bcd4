#pragma once

#include "common/sweep/sweep.hpp"

namespace ksweep {

/// The sweeps that `tune` runs: the built-in kernel of each operation in the logs, then the
/// implementations that `--family` names, then the vendors' libraries. Each problem has a value for
/// every parameter. The first sweep carries the inputs and the warnings of all.
std::vector<Sweep> load_tuning(const std::vector<std::string>& logs, std::vector<NamedText> given);

}  // namespace ksweep
