#pragma once

#include <cstdint>
#include <vector>

namespace ksweep {

/// The cores that this process may run on.
std::vector<std::int64_t> allowed_cores();

}  // namespace ksweep
