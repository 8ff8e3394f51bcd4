#pragma once

// What the stand-ins for the vendors' BLAS libraries share. They compute on the CPU, and take their
// behaviour from these variables:
//
//   STAND_IN_BLAS_TRACE    a file that gets a line for each product: the algorithm's number
//   STAND_IN_BLAS_VERSION  the version to report
//   STAND_IN_BLAS_SLOW     set: there is one algorithm, and it is slower than ksweep's kernels
//   STAND_IN_BLAS_BUG      set: the fastest algorithm gets one element wrong

#include <cstddef>
#include <cstdint>

namespace stand_in {

enum class Element : unsigned char { f32, f64, bf16, f8e4m3, f8e4m3fnuz };

/// The libraries choose `usual`, and also offer `listed`. `fastest` needs a workspace. `broken` is
/// as fast, but leaves out a term.
enum class Algorithm : unsigned char { usual = 1, listed, fastest, broken };
inline constexpr std::size_t kWorkspaceOfFastest = 4096;

/// Column-major.
struct Matrix {
  const void* data = nullptr;
  Element type = Element::f32;
  std::int64_t leading_dimension = 0, stride = 0;
  bool transposed = false;
  const float* scale = nullptr;
  bool scale_for_each_row = false;
};

/// D = relu(alpha * A * B + beta * C + bias), with the bias along D's columns.
struct Product {
  std::int64_t m = 0, n = 0, k = 0, batch = 1;
  double alpha = 1, beta = 0;
  Matrix a{}, b{}, c{}, d{};
  Matrix bias{};
  bool relu = false;
};

bool is_slow();
int version_or(int usual);
void compute(const Product& product, Algorithm algorithm, void* workspace = nullptr);

}  // namespace stand_in
