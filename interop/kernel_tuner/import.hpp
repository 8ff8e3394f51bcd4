#pragma once

#include "interop/recorded.hpp"

namespace ksweep::interop {

/// Adds a cache of Kernel Tuner or a T4 file. Of one that is cut off, it adds the whole entries.
void read_tuner_results(const NamedText& file, Recorded& recorded);

}  // namespace ksweep::interop
