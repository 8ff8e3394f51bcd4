#pragma once

#include "interop/recorded.hpp"

namespace ksweep::interop {

/// Adds a .tsv of winners or a .tsv.debug of all measurements, of any version. `compute_units`
/// serves where the file has no number, and is 0 if it is not known.
void read_rocmlir_results(const NamedText& file, std::int64_t compute_units, Recorded& recorded);

}  // namespace ksweep::interop
