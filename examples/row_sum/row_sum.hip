// y[row] = the sum of that row of x. BLOCK and ROWS are macros, from the manifest's [tune] table.

// A block takes ROWS rows. Each row's threads add strided elements, then combine their sums by
// halves in shared memory.
extern "C" __global__ void row_sum(float* y, const float* x, int rows, int columns) {
  constexpr int kLanes = BLOCK / ROWS;
  __shared__ float sums[BLOCK];
  const int lane = threadIdx.x % kLanes;
  const long long row = 1LL * blockIdx.x * ROWS + threadIdx.x / kLanes;

  float sum = 0;
  if (row < rows) {
    for (int column = lane; column < columns; column += kLanes) sum += x[row * columns + column];
  }
  sums[threadIdx.x] = sum;

  for (int half = kLanes / 2; half > 0; half /= 2) {
    __syncthreads();
    if (lane < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (lane == 0 && row < rows) y[row] = sums[threadIdx.x];
}

// One thread for each row, in double precision.
extern "C" __global__ void row_sum_reference(float* y, const float* x, int rows, int columns) {
  const long long row = 1LL * blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  double sum = 0;
  for (int column = 0; column < columns; ++column) sum += x[row * columns + column];
  y[row] = static_cast<float>(sum);
}
