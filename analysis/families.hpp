#pragma once

#include <map>

#include "results/results.hpp"

namespace ksweep {

/// Each as the last run that had it knew it.
std::map<std::string, Family> families_of(const Results& results);

/// The named family of the file, or its only one. Throws if that is not clear.
FamilyInfo choose_family(const Results& results, const std::optional<std::string>& name);

/// The family and the problem, without the values that are the manifest's only ones.
std::string short_form(const Family& family, const Point& problem);

/// The value of its parameter `type`; empty if it has none.
std::string type_of(const Family& family, const Point& problem);

/// The values of all the family's parameters: the problem's, and then the config's.
Point all_values(const Trial& trial);

}  // namespace ksweep
