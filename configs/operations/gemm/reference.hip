// The plain GEMM that every config is checked against. It sums in double precision, or in 64-bit
// integers for i8.

#include <ksweep/types.h>

using namespace ks;

template <class Sum>
struct Widen {
  using Type = f64;
};
template <>
struct Widen<i32> {
  using Type = i64;
};

using Wide = Widen<SUM_TYPE>::Type;

__device__ __attribute__((noinline)) inline Wide activated(Wide x, i32 activation) {
  if (activation == 1) return x < 0 ? 0 : x;
  if (activation == 2) return 0.5 * x * (1 + tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)));
  return x;
}

// A thread computes this many elements of a column of C, to reuse its loads of B.
constexpr int kRows = 16;

extern "C" __global__ void gemm_reference(OUT_TYPE* c, const IN_TYPE* a, const IN_TYPE* b,
                                          i64 batch, i64 m, i64 n, i64 k, i64 lda, i64 ldb, i64 ldc,
                                          i64 stride_a, i64 stride_b, i64 stride_c, SUM_TYPE alpha,
                                          SUM_TYPE beta, const BIAS_TYPE* bias, i32 activation) {
  const i64 bands = (m + kRows - 1) / kRows;
  for (i64 index = i64{blockIdx.x} * blockDim.x + threadIdx.x; index < batch * bands * n;
       index += i64{gridDim.x} * blockDim.x) {
    const i64 matrix = index / (bands * n), first = index / n % bands * kRows, column = index % n;
    Wide sums[kRows] = {};
    for (i64 i = 0; i < k; ++i) {
      const Wide factor =
          cast<Wide>(b[matrix * stride_b + (TRANS_B ? column * ldb + i : i * ldb + column)]);
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        const i64 row = first + r < m ? first + r : m - 1;
        sums[r] +=
            cast<Wide>(a[matrix * stride_a + (TRANS_A ? i * lda + row : row * lda + i)]) * factor;
      }
    }
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      if (first + r >= m) continue;
      OUT_TYPE& out = c[matrix * stride_c + (first + r) * ldc + column];
      const Wide x = beta == 0 ? alpha * sums[r] : alpha * sums[r] + beta * cast<Wide>(out);
      out = cast<OUT_TYPE>(activated(bias ? x + cast<Wide>(bias[column]) : x, activation));
    }
  }
}
