// The plain GEMM that every config is checked against. It sums in double precision, or in 64-bit
// integers for i8.

#include <ksweep/gemm_reference.h>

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

extern "C" __global__ void __launch_bounds__(plain::kThreads, 2)
    gemm_reference(OUT_TYPE* c, const IN_TYPE* a, const IN_TYPE* b, i64 batch, i64 m, i64 n, i64 k,
                   i64 lda, i64 ldb, i64 ldc, i64 stride_a, i64 stride_b, i64 stride_c,
                   SUM_TYPE alpha, SUM_TYPE beta, const BIAS_TYPE* bias, i32 activation) {
  plain_gemm<Wide, TRANS_A, TRANS_B>(
      c, a, b, batch, m, n, k, lda, ldb, ldc, stride_a, stride_b, stride_c,
      [=](i64, i64) { return alpha; }, beta, bias, activation);
}
