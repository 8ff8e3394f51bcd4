#pragma once

#include "common/formats/tuners/recorded.hpp"

namespace ksweep {

/// Adds a cache of Kernel Tuner or a T4 file. Of one that is cut off, it adds the whole entries.
void read_tuner_results(const NamedText& file, Recorded& recorded);

}  // namespace ksweep
