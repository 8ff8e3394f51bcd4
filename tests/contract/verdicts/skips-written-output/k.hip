extern "C" __global__ void k(float* y, const float* x) {
  const int i = blockIdx.x * 64 + threadIdx.x;
  if (BUG && y[i] == y[i]) return;  // Works only while y holds NaN.
  y[i] = 2 * x[i];
}
extern "C" __global__ void r(float* y, const float* x) {
  y[blockIdx.x * 64 + threadIdx.x] = 2 * x[blockIdx.x * 64 + threadIdx.x];
}
