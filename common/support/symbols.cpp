#include "common/support/symbols.hpp"

#include <boost/core/demangle.hpp>

namespace ksweep {

std::string demangled(std::string symbol) {
  // Demanglers before GCC 13 know `_Float16` only by the older code for `half`.
  for (std::size_t at = 0; (at = symbol.find("DF16_", at)) != std::string::npos;)
    symbol.replace(at, 5, "Dh");
  return symbol.starts_with("_Z") ? boost::core::demangle(symbol.c_str()) : symbol;
}

}  // namespace ksweep
