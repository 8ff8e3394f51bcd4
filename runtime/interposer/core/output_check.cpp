#include "runtime/interposer/core/output_check.hpp"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "blas/gemm_problem.hpp"
#include "runtime/interposer/core/device.hpp"

namespace ksweep::interposer {
namespace {

/// How far two right sums may differ, as a share of the typical sum. The terms are those of the
/// tolerance that trials have; see docs/checking.md.
double summing_error(const blas::Gemm& gemm) {
  if (gemm.sum_type() == blas::Type::i32) return 0;
  const auto terms = static_cast<double>(gemm.k);
  const double epsilon = gemm.sum_type() == blas::Type::f64 ? DBL_EPSILON : FLT_EPSILON;
  const double rounding = gemm.fast_accumulation      ? 0x1p-8
                          : gemm.tf32                 ? 0x1p-10
                          : blas::is_fp8(gemm.a.type) ? 0x1p-11
                                                      : 0;
  return (epsilon * ((8 * std::sqrt(terms)) + (terms / 8))) + (7.5 * rounding);
}

template <class Stored>
Stored stored_at(const char* bytes, std::size_t offset) {
  Stored value{};
  std::memcpy(&value, bytes + (offset * sizeof value), sizeof value);
  return value;
}

}  // namespace

OutputCopy::OutputCopy(const blas::Gemm& gemm, const blas::Operands& operands)
    : gemm_(&gemm), operands_(&operands), type_(parse_element_type(blas::name_of(gemm.out_type))) {
  const std::int64_t span = ((gemm.batch - 1) * gemm.stride_c) + ((gemm.n - 1) * gemm.ldc) + gemm.m;
  bytes_.resize(static_cast<std::size_t>(span * type_info(type_).bytes));
  device::download(bytes_.data(), operands.c, bytes_.size(), operands.stream);
}

// Another stream may be writing to the gaps, so they are left alone.
void OutputCopy::restore() const {
  const blas::Gemm& gemm = *gemm_;
  const std::int64_t size = type_info(type_).bytes;
  const std::int64_t columns_at_once = gemm.ldc == gemm.m ? gemm.n : 1;
  for (std::int64_t matrix = 0; matrix < gemm.batch; ++matrix) {
    for (std::int64_t column = 0; column < gemm.n; column += columns_at_once) {
      const std::int64_t first = size * ((matrix * gemm.stride_c) + (column * gemm.ldc));
      device::upload(static_cast<char*>(operands_->c) + first, bytes_.data() + first,
                     static_cast<std::size_t>(size * gemm.m * columns_at_once), operands_->stream);
    }
  }
}

double OutputCopy::at(std::size_t offset) const {
  switch (type_) {
    case ElementType::f64: return stored_at<double>(bytes_.data(), offset);
    case ElementType::f32: return stored_at<float>(bytes_.data(), offset);
    case ElementType::i32: return stored_at<std::int32_t>(bytes_.data(), offset);
    case ElementType::bf16:
      return std::bit_cast<float>(std::uint32_t{stored_at<std::uint16_t>(bytes_.data(), offset)}
                                  << 16U);
    default: return narrow_value(type_, stored_at<std::uint16_t>(bytes_.data(), offset));
  }
}

void OutputCopy::for_elements(std::int64_t matrix, const auto& visit) const {
  const auto rows = static_cast<std::size_t>(gemm_->m);
  for (std::int64_t column = 0; column < gemm_->n; ++column) {
    const auto first = static_cast<std::size_t>((matrix * gemm_->stride_c) + (column * gemm_->ldc));
    for (std::size_t row = 0; row < rows; ++row)
      visit(row, static_cast<std::size_t>(column), first + row);
  }
}

// A sum's error follows its terms, however small it is itself. The terms are not known, so the
// largest element of its row or column stands for them.
std::optional<std::string> OutputCopy::mismatch(const OutputCopy& expected) const {
  const TypeInfo& type = type_info(type_);
  const double summing = summing_error(*gemm_);
  std::optional<std::string> found;
  for (std::int64_t matrix = 0; matrix < gemm_->batch && !found; ++matrix) {
    std::vector<double> of_row(static_cast<std::size_t>(gemm_->m));
    std::vector<double> of_column(static_cast<std::size_t>(gemm_->n));
    for_elements(matrix, [&](std::size_t row, std::size_t column, std::size_t offset) {
      const double size = std::abs(expected.at(offset));
      if (!std::isfinite(size)) return;
      of_row[row] = std::max(of_row[row], size);
      of_column[column] = std::max(of_column[column], size);
    });
    for_elements(matrix, [&](std::size_t row, std::size_t column, std::size_t offset) {
      const double own = at(offset);
      const double theirs = expected.at(offset);
      if (found || own == theirs || (!std::isfinite(own) && !std::isfinite(theirs))) return;
      // The vendor may round its partial sums to the output's type.
      const double tolerance =
          type.smallest + (2 * type.epsilon * std::abs(theirs)) +
          (std::max(summing, type.epsilon / 2) * std::max(of_row[row], of_column[column]));
      if (std::isfinite(theirs) && std::abs(own - theirs) <= tolerance) return;
      found = fmt::format("C[{}, {}, {}] is {:.6g}, and the vendor's is {:.6g}", matrix, column,
                          row, own, theirs);
    });
  }
  return found;
}

}  // namespace ksweep::interposer
