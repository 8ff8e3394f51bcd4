#pragma once

#include <string>

namespace ksweep {

/// The C++ form of a mangled name, or else the name itself.
std::string demangled(std::string symbol);

}  // namespace ksweep
