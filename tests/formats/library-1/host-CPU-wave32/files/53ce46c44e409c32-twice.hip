#line 1 "twice.hip"
extern "C" __global__ void twice(float* y, const float* x, int n) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) y[i] = 2 * x[i];
}
extern "C" __global__ void twice_reference(float* y, const float* x, int n) {
  for (int i = 0; i < n; ++i) y[i] = x[i] + x[i];
}

