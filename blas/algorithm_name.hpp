#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ksweep::blas {

/// An algorithm's name is words joined by underscores, where a number may follow a word, as in
/// `id_6_tile_20`. Gives the number after `word`, if the name has it.
std::optional<std::int64_t> number_in(std::string_view algorithm, std::string_view word);

/// Whether the name is of an application's own call. Only those say how much workspace they had.
inline bool is_recorded(std::string_view algorithm) {
  return number_in(algorithm, "workspace").has_value();
}

}  // namespace ksweep::blas
