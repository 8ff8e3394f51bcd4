#pragma once

#include <string>
#include <vector>

#include "common/model/sweep.hpp"

namespace ksweep {

/// Reads a sweep, a manifest or a built-in family's name. `given` holds the command line's
/// options, by their names in `run_options()`; they win over the file's.
Sweep load_sweep(const std::string& file, const std::vector<NamedText>& given);

/// The family's whole space, with default options.
Sweep whole_sweep(Family family);

/// The domains and constraints of a stored run, from its `Sweep::inputs`. Of its options, only
/// `problems` is restored, and the lists are not read.
Sweep restore_sweep(const FamilyFiles& files, const std::vector<NamedText>& inputs);

}  // namespace ksweep
