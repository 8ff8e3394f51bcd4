// One block computes the softmax of one row.

#include <cmath>

template <class Combine>
__device__ float over_block(float value, Combine combine) {
  __shared__ float values[THREADS];
  __syncthreads();
  values[threadIdx.x] = value;
  for (int half = THREADS / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half)
      values[threadIdx.x] = combine(values[threadIdx.x], values[threadIdx.x + half]);
  }
  __syncthreads();
  return values[0];
}

__global__ void softmax(float* y, const float* x, int columns) {
  x += blockIdx.x * columns;
  y += blockIdx.x * columns;
  float most = -INFINITY;
  for (int i = threadIdx.x; i < columns; i += THREADS) most = std::fmax(most, x[i]);
  most = over_block(most, [](float a, float b) { return std::fmax(a, b); });
  float sum = 0;
  for (int i = threadIdx.x; i < columns; i += THREADS) sum += std::exp(x[i] - most);
  sum = over_block(sum, [](float a, float b) { return a + b; });
  for (int i = threadIdx.x; i < columns; i += THREADS) y[i] = std::exp(x[i] - most) / sum;
}
