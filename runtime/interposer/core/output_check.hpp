#pragma once

#include <optional>
#include <string>
#include <vector>

#include "blas/gemm.hpp"
#include "common/device/element_type.hpp"

namespace ksweep::interposer {

/// A copy on the host of a call's output, with the gaps between its columns.
class OutputCopy {
 public:
  /// Waits for the call's stream.
  OutputCopy(const blas::Gemm& gemm, const blas::Operands& operands);

  /// Puts the copy back on the device.
  void restore() const;
  /// Describes the first element that differs from `expected`'s by more than rounding explains.
  [[nodiscard]] std::optional<std::string> mismatch(const OutputCopy& expected) const;

 private:
  /// Calls `visit(row, column, offset)` for each element of one matrix of the batch.
  void for_elements(std::int64_t matrix, const auto& visit) const;
  [[nodiscard]] double at(std::size_t offset) const;

  const blas::Gemm* gemm_;
  const blas::Operands* operands_;
  ElementType type_;
  std::vector<char> bytes_;
};

}  // namespace ksweep::interposer
