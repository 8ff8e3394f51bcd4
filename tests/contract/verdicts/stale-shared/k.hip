__device__ void f(bool bug, float* y, const float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  __shared__ float s[64];
  if (i < n)
    s[i] = x[i];
  else if (!bug)
    s[i] = 0;
  __syncthreads();
  if (i == 0) {
    float t = 0;
    for (int j = 0; j < 64; ++j) t += s[j];
    y[0] = t;
  }
}
extern "C" __global__ void k(float* y, const float* x, int n) { f(BUG, y, x, n); }
extern "C" __global__ void ref(float* y, const float* x, int n) { f(false, y, x, n); }
