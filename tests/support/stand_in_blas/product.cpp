#include "tests/support/stand_in_blas/product.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <thread>

namespace stand_in {
namespace {

double load(const Matrix& matrix, std::int64_t index) {
  switch (matrix.type) {
    case Element::f32: return static_cast<const float*>(matrix.data)[index];
    case Element::f64: return static_cast<const double*>(matrix.data)[index];
    case Element::bf16:
      return std::bit_cast<float>(
          std::uint32_t{static_cast<const std::uint16_t*>(matrix.data)[index]} << 16U);
    default: break;
  }
  const unsigned bits = static_cast<const std::uint8_t*>(matrix.data)[index];
  const int exponent = static_cast<int>(bits >> 3U & 15U);
  const int bias = matrix.type == Element::f8e4m3fnuz ? 8 : 7;
  const double size =
      std::ldexp((bits & 7U) + (exponent > 0 ? 8 : 0), std::max(exponent, 1) - bias - 3);
  return bits >= 128 ? -size : size;
}

void store(const Matrix& matrix, std::int64_t index, double value) {
  void* const data = const_cast<void*>(matrix.data);
  const auto single = static_cast<float>(value);
  if (matrix.type == Element::f64) static_cast<double*>(data)[index] = value;
  if (matrix.type == Element::f32) static_cast<float*>(data)[index] = single;
  if (matrix.type == Element::bf16)
    static_cast<std::uint16_t*>(data)[index] =
        static_cast<std::uint16_t>((std::bit_cast<std::uint32_t>(single) + 0x8000U) >> 16U);
}

std::int64_t index_of(const Matrix& of, std::int64_t matrix, std::int64_t row,
                      std::int64_t column) {
  if (of.transposed) std::swap(row, column);
  return (matrix * of.stride) + (column * of.leading_dimension) + row;
}

double scale_of(const Matrix& matrix, std::int64_t row) {
  return matrix.scale == nullptr ? 1 : matrix.scale[matrix.scale_for_each_row ? row : 0];
}

double element(const Product& p, std::int64_t terms, std::int64_t matrix, std::int64_t row,
               std::int64_t column) {
  double sum = 0;
  for (std::int64_t i = 0; i < terms; ++i)
    sum += load(p.a, index_of(p.a, matrix, row, i)) * load(p.b, index_of(p.b, matrix, i, column));
  sum *= p.alpha * scale_of(p.a, row) * scale_of(p.b, column);
  if (p.beta != 0) sum += p.beta * load(p.c, index_of(p.c, matrix, row, column));
  if (p.bias.data != nullptr) sum += load(p.bias, row);
  return p.relu ? std::max(sum, 0.0) : sum;
}

}  // namespace

bool is_slow() { return std::getenv("STAND_IN_BLAS_SLOW") != nullptr; }

int version_or(int usual) {
  const char* const given = std::getenv("STAND_IN_BLAS_VERSION");
  return given == nullptr ? usual : std::stoi(given);
}

void compute(const Product& product, Algorithm algorithm, void* workspace) {
  if (const char* trace = std::getenv("STAND_IN_BLAS_TRACE"))
    std::ofstream(trace, std::ios::app) << static_cast<int>(algorithm) << '\n';
  if (algorithm == Algorithm::usual)
    std::this_thread::sleep_for(std::chrono::microseconds(is_slow() ? 10000 : 2000));
  // On a busy machine, a shorter sleep would take about as long as that one.
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (algorithm == Algorithm::listed && std::chrono::steady_clock::now() < end) {
  }
  if (algorithm == Algorithm::fastest) std::memset(workspace, 1, kWorkspaceOfFastest);
  const std::int64_t terms = product.k - (algorithm == Algorithm::broken ? 1 : 0);
  for (std::int64_t matrix = 0; matrix < product.batch; ++matrix) {
    for (std::int64_t column = 0; column < product.n; ++column) {
      for (std::int64_t row = 0; row < product.m; ++row)
        store(product.d, index_of(product.d, matrix, row, column),
              element(product, terms, matrix, row, column));
    }
  }
  if (algorithm == Algorithm::fastest && std::getenv("STAND_IN_BLAS_BUG") != nullptr)
    store(product.d, 1, load(product.d, 1) + 100);
}

}  // namespace stand_in
