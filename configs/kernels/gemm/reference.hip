// The plain GEMM that every config is checked against: one thread for each element of C, summing
// in double precision, or in 64-bit integers for i8.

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

extern "C" __global__ void gemm_reference(OUT_TYPE* c, const IN_TYPE* a, const IN_TYPE* b,
                                          i64 batch, i64 m, i64 n, i64 k, i64 lda, i64 ldb, i64 ldc,
                                          i64 stride_a, i64 stride_b, i64 stride_c, SUM_TYPE alpha,
                                          SUM_TYPE beta, const BIAS_TYPE* bias, i32 activation) {
  using Wide = Widen<SUM_TYPE>::Type;
  for (i64 index = i64{blockIdx.x} * blockDim.x + threadIdx.x; index < batch * m * n;
       index += i64{gridDim.x} * blockDim.x) {
    const i64 matrix = index / (m * n), row = index / n % m, column = index % n;
    Wide sum = 0;
    for (i64 i = 0; i < k; ++i) {
      sum += cast<Wide>(a[matrix * stride_a + (TRANS_A ? i * lda + row : row * lda + i)]) *
             cast<Wide>(b[matrix * stride_b + (TRANS_B ? column * ldb + i : i * ldb + column)]);
    }
    OUT_TYPE& out = c[matrix * stride_c + row * ldc + column];
    Wide x = beta == 0 ? alpha * sum : alpha * sum + beta * cast<Wide>(out);
    if (bias) x += cast<Wide>(bias[column]);
    if (activation == 1 && x < 0) x = 0;
    if (activation == 2) x = 0.5 * x * (1 + tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)));
    out = cast<OUT_TYPE>(x);
  }
}
