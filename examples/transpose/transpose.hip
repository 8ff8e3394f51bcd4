// Transposes a matrix in tiles, times that, and checks it. usage: transpose ROWS COLUMNS

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#if defined(__HIPCC__)
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#elif defined(__CUDACC__)
#define GPU(name) cuda##name
#endif

#ifdef GPU

static void check(GPU(Error_t) error) {
  if (error == GPU(Success)) return;
  fprintf(stderr, "error: %s\n", GPU(GetErrorString)(error));
  exit(2);
}

__global__ void transpose_tiles(int* out, const int* in, int rows, int columns) {
  __shared__ int tile[TILE][TILE + 1];
  const int top = blockIdx.y * TILE, left = blockIdx.x * TILE, y = threadIdx.y, x = threadIdx.x;
  if (top + y < rows && left + x < columns) tile[y][x] = in[(top + y) * columns + left + x];
  __syncthreads();
  if (left + y < columns && top + x < rows) out[(left + y) * rows + top + x] = tile[x][y];
}

static int* allocate(int count) {
  int* memory = nullptr;
  check(GPU(MallocManaged)(&memory, count * sizeof(int)));
  return memory;
}

static void transpose(int* out, const int* in, int rows, int columns) {
  const dim3 grid((columns + TILE - 1) / TILE, (rows + TILE - 1) / TILE);
  transpose_tiles<<<grid, dim3(TILE, TILE)>>>(out, in, rows, columns);
  check(GPU(GetLastError)());
  check(GPU(DeviceSynchronize)());
}

#else

static int* allocate(int count) { return (int*)calloc(count, sizeof(int)); }

static void transpose(int* out, const int* in, int rows, int columns) {
  for (int top = 0; top < rows; top += TILE)
    for (int left = 0; left < columns; left += TILE)
      for (int y = top; y < top + TILE && y < rows; ++y)
        for (int x = left; x < left + TILE && x < columns; ++x)
          out[x * rows + y] = in[y * columns + x];
}

#endif

static double now_us() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const int rows = atoi(argv[1]), columns = atoi(argv[2]);
  int* in = allocate(rows * columns);
  int* out = allocate(rows * columns);
  for (int i = 0; i < rows * columns; ++i) in[i] = i + 1;
  transpose(out, in, rows, columns);
  for (int sample = 0; sample < 9; ++sample) {
    const double start_us = now_us();
    transpose(out, in, rows, columns);
    printf("time: %.3f us\n", now_us() - start_us);
  }
  for (int i = 0; i < rows * columns; ++i) {
    if (out[i % columns * rows + i / columns] == i + 1) continue;
    printf("mismatch at element %d\n", i);
    return 1;
  }
  printf("correct\n");
}
