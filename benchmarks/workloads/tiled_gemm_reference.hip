#include <ksweep/types.h>

extern "C" __global__ void reference(float* c, const ks::f16* a, const ks::f16* b, int n, int k) {
  const ks::i64 row = blockIdx.y * blockDim.y + threadIdx.y;
  const ks::i64 column = blockIdx.x * blockDim.x + threadIdx.x;
  double sum = 0;
  for (int i = 0; i < k; ++i) sum += ks::to_f32(a[row * k + i]) * ks::to_f32(b[column * k + i]);
  c[row * n + column] = sum;
}
