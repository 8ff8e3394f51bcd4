#include "blas/algorithm_name.hpp"

#include <algorithm>

#include "common/support/parse.hpp"
#include "common/support/text.hpp"

namespace ksweep::blas {

std::optional<std::int64_t> number_in(std::string_view algorithm, std::string_view word) {
  const std::vector<std::string_view> parts = split(algorithm, '_');
  const auto found = std::ranges::find(parts, word);
  return parts.end() - found > 1 ? parse_integer(found[1]) : std::nullopt;
}

}  // namespace ksweep::blas
