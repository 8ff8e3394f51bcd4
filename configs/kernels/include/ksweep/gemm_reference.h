// The plain matrix product behind the references of `gemm` and `scaled_gemm`.
#pragma once

#include "types.h"

namespace ks {

template <class Wide>
__device__ __attribute__((noinline)) inline Wide plainly_activated(Wide x, i32 activation) {
  if (activation == 1) return x < 0 ? 0 : x;
  if (activation == 2) return 0.5 * x * (1 + tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)));
  return x;
}

// Sums in the type `Wide`. `alpha(row, column)` gives the factor of each element's sum.
template <class Wide, bool TransA, bool TransB, class Out, class InA, class InB, class Alpha,
          class Bias>
KS_INLINE void plain_gemm(Out* c, const InA* a, const InB* b, i64 batch, i64 m, i64 n, i64 k,
                          i64 lda, i64 ldb, i64 ldc, i64 stride_a, i64 stride_b, i64 stride_c,
                          Alpha alpha, Wide beta, const Bias* bias, i32 activation) {
  // A thread computes this many elements of a column of C, to reuse its loads of B.
  constexpr int kRows = 16;
  const i64 bands = (m + kRows - 1) / kRows;
  for (i64 index = i64{blockIdx.x} * blockDim.x + threadIdx.x; index < batch * bands * n;
       index += i64{gridDim.x} * blockDim.x) {
    const i64 matrix = index / (bands * n), first = index / n % bands * kRows, column = index % n;
    Wide sums[kRows] = {};
    for (i64 i = 0; i < k; ++i) {
      const Wide factor =
          cast<Wide>(b[matrix * stride_b + (TransB ? column * ldb + i : i * ldb + column)]);
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        const i64 row = first + r < m ? first + r : m - 1;
        sums[r] +=
            cast<Wide>(a[matrix * stride_a + (TransA ? i * lda + row : row * lda + i)]) * factor;
      }
    }
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      if (first + r >= m) continue;
      Out& out = c[matrix * stride_c + (first + r) * ldc + column];
      const Wide product = alpha(first + r, column) * sums[r];
      const Wide x = beta == 0 ? product : product + beta * cast<Wide>(out);
      out = cast<Out>(plainly_activated(bias ? x + cast<Wide>(bias[column]) : x, activation));
    }
  }
}

}  // namespace ks
