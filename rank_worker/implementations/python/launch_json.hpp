#pragma once

// How the worker and the executor describe a launch to the Python programs in `programs`.

#include "common/json/json.hpp"
#include "common/plan/plan.hpp"

namespace ksweep::worker {

Value value_of(const ScalarArgument& scalar);

/// A Python launch as `ksweep_launches.py` reads it. `buffers` are those of its program.
Json describe_launch(const Launch& launch, const std::vector<Buffer>& buffers);

}  // namespace ksweep::worker
