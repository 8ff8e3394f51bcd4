// The plain scaled GEMM that every config is checked against. It sums in double precision.

#include <ksweep/gemm_reference.h>

using namespace ks;

// A scale's step is 1 if each row or column has its own, and 0 if all share one.
extern "C" __global__ void __launch_bounds__(plain::kThreads, 2)
    scaled_gemm_reference(OUT_TYPE* c, const A_TYPE* a, const B_TYPE* b, i64 batch, i64 m, i64 n,
                          i64 k, i64 lda, i64 ldb, i64 ldc, i64 stride_a, i64 stride_b,
                          i64 stride_c, f32 alpha, f32 beta, const BIAS_TYPE* bias, i32 activation,
                          const f32* scale_a, const f32* scale_b, i32 step_a, i32 step_b) {
  const auto factor = [=](i64 row, i64 column) {
    return f64{alpha} * (scale_a ? scale_a[row * step_a] : 1) *
           (scale_b ? scale_b[column * step_b] : 1);
  };
  plain_gemm<f64, TRANS_A, TRANS_B>(c, a, b, batch, m, n, k, lda, ldb, ldc, stride_a, stride_b,
                                    stride_c, factor, beta, bias, activation);
}
