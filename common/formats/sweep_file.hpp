#pragma once

#include <string>
#include <vector>

#include "common/model/sweep.hpp"

namespace ksweep {

/// What of a family must be there, and fit to run.
enum class Need : unsigned char { space, kernel };

/// Reads a sweep, a manifest, a T1 file or a built-in family's name. `given` holds the command
/// line's options, by their names in `run_options()`; they win over the file's.
Sweep load_sweep(const std::string& file, const std::vector<NamedText>& given,
                 Need need = Need::kernel);
/// All of those options but `--problems`.
void apply_options(Sweep& sweep, const std::vector<NamedText>& given);
/// Of `NAME=V1,V2`.
std::string_view parameter_in(std::string_view assignment);
/// Throws on a family of imported results.
void require_kernel(const Family& family);

/// The family's whole space, with default options.
Sweep whole_sweep(Family family);

/// The domains and constraints of a stored run, from its `Sweep::inputs`. Of its options, only
/// `problems` is restored, and the lists are not read.
Sweep restore_sweep(const FamilyFiles& files, const std::vector<NamedText>& inputs);

}  // namespace ksweep
