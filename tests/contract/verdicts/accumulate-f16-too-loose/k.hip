#include <hip/hip_fp16.h>
__device__ void f(bool bug, __half* y, const __half* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    y[i] = __float2half((bug ? 1.1f : 1) * (0.7f * __half2float(x[i]) + __half2float(y[i])));
}
extern "C" __global__ void k(__half* y, const __half* x, int n) { f(BUG, y, x, n); }
extern "C" __global__ void ref(__half* y, const __half* x, int n) { f(false, y, x, n); }
