#pragma once

// Data files: their ids, and arrays in NumPy's `.npy` format.

#include <optional>
#include <string>
#include <vector>

#include "common/device/element_type.hpp"

namespace ksweep {

struct ArrayLayout {
  std::string type;  ///< NumPy's letter and size, without a byte order: `f4`.
  std::vector<std::int64_t> shape;

  [[nodiscard]] std::int64_t elements() const;
};

/// NumPy's code for a type, such as `f4`. A type that NumPy lacks is raw bytes, such as `V2`.
std::string numpy_type(ElementType type, bool complex);
/// `float32` for `f4`.
std::string describe_numpy_type(const std::string& code);

/// Rewrites a `.npy` file in C order and little-endian, so that it ends with a buffer's bytes.
/// Other content stays as it is. Throws if the file is damaged, or holds anything but plain
/// numbers.
void normalise_npy(std::string& content);

/// A data file's id is `data-xxh3-HASH-BYTES`. For a `.npy` file it goes on, as in `-f4-3x5`, so
/// that a trial can be planned without the file.
std::string data_id_of(std::string_view content);
bool is_data_id(std::string_view text);

struct DataDescription {
  std::int64_t bytes = 0;
  std::optional<ArrayLayout> array;
};
DataDescription describe_data(std::string_view id);

}  // namespace ksweep
