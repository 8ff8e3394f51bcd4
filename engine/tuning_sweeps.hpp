#pragma once

#include "common/sweep/sweep.hpp"

namespace ksweep {

/// What `tune` runs: a sweep for each family that the logs call, and then their baselines. Every
/// problem is pinned in full. The first sweep has the inputs and the warnings.
std::vector<Sweep> load_tuning(const std::vector<std::string>& logs,
                               const std::vector<NamedText>& given);

}  // namespace ksweep
