#pragma once

// Finds damage in a result file before the HDF5 library reads it. The library checks its own
// metadata, but not the rows, nor the "global heaps" in which it keeps long texts. It returns
// damaged rows as they are, and a damaged heap makes it loop for ever or overrun its buffers.

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "common/support/files.hpp"

namespace ksweep {

/// Appends a checksum of a closed HDF5 file to it. HDF5 readers ignore what follows the end that
/// the file declares, and a program that edits the file through HDF5 cuts it off.
void append_checksum(const Path& file);

/// Each check throws an Error that says what is wrong, without the file's name.
class IntegrityCheck {
 public:
  /// Verifies the checksum, if the file has one.
  explicit IntegrityCheck(const Path& file);

  /// For a file without a checksum: each long text of a table must be a whole object of a whole
  /// heap. The table's rows start at `address`, and refer to the texts at these `offsets`.
  void check_texts(std::uint64_t address, std::uint64_t rows, std::uint64_t row_bytes,
                   std::span<const std::size_t> offsets);

 private:
  using ObjectSizes = std::map<std::uint32_t, std::uint64_t>;
  const ObjectSizes& heap_at(std::uint64_t address);

  Descriptor file_;
  std::uint64_t size_;
  bool texts_need_check_ = false;
  std::map<std::uint64_t, ObjectSizes> heaps_;  ///< By address.
};

}  // namespace ksweep
