// Blurs an image with a square filter. The input has a border, so that every tap lies inside it.

#define BORDER (filter_size - 1)

__constant__ float weights[filter_size * filter_size];

__global__ void blur(float* output, const float* input, const float* /*weights*/, int width,
                     int height) {
  constexpr int kRows = block_size_y * rows_per_thread;
  const int left = blockIdx.x * block_size_x;
  const int top = blockIdx.y * kRows;
  const int pitch = width + BORDER;

#if use_shared
  __shared__ float patch[kRows + BORDER][block_size_x + BORDER];
  for (int y = threadIdx.y; y < kRows + BORDER && top + y < height + BORDER; y += block_size_y) {
    for (int x = threadIdx.x; x < block_size_x + BORDER && left + x < pitch; x += block_size_x)
      patch[y][x] = input[(top + y) * pitch + left + x];
  }
  __syncthreads();
#define PIXEL(y, x) patch[y][x]
#else
#define PIXEL(y, x) input[(top + (y)) * pitch + left + (x)]
#endif

  const int x = threadIdx.x;
  for (int y = threadIdx.y; y < kRows; y += block_size_y) {
    if (left + x >= width || top + y >= height) return;
    float sum = 0;
#pragma unroll loop_unroll_factor_y
    for (int dy = 0; dy < filter_size; ++dy) {
      for (int dx = 0; dx < filter_size; ++dx)
        sum += weights[dy * filter_size + dx] * PIXEL(y + dy, x + dx);
    }
    output[(top + y) * width + left + x] = sum;
  }
}
