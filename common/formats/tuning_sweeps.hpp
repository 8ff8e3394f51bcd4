#pragma once

#include "common/model/sweep.hpp"

namespace ksweep {

/// What `tune` runs: a sweep for each family that the logs call, and then their baselines. Every
/// problem is pinned in full. The first sweep has the inputs and the warnings.
std::vector<Sweep> load_tuning(const std::vector<std::string>& logs,
                               const std::vector<NamedText>& given);

/// The problem that these pins give in full.
Point problem_of(const Family& family, const Pinned& pinned);

}  // namespace ksweep
