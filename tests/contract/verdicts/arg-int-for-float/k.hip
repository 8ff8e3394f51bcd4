__device__ void f(bool bug, float* y, const float* x, int n, float alpha) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = bug ? -alpha * x[n - 1 - i] : alpha * x[i];
}
extern "C" __global__ void k(float* y, const float* x, int n, float alpha) {
  f(BUG, y, x, n, alpha);
}
extern "C" __global__ void ref(float* y, const float* x, int n, float alpha) {
  f(false, y, x, n, alpha);
}
