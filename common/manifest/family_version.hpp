#pragma once

#include <cstdint>

#include "common/family/family.hpp"

namespace ksweep {

/// Equal for two sets of a family's files if a trial builds, runs and is checked alike under both.
/// The manifest's comments, its metrics, and the extent of its space do not count.
std::uint64_t family_version(const FamilyFiles& files);

/// Whether one manifest has another `estimate` than the other, and all its other keys are the same.
bool differ_only_in_estimate(const NamedText& manifest, const NamedText& other);

}  // namespace ksweep
