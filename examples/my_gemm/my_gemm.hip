// C = alpha * A * B + beta * C for row-major matrices, with one thread for each element of C.

extern "C" __global__ void my_gemm(float* c, const float* a, const float* b, long m, long n, long k,
                                   long lda, long ldb, long ldc, int trans_a, int trans_b,
                                   float alpha, float beta) {
  __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
  const int x = threadIdx.x, y = threadIdx.y;
  const long row = long{blockIdx.y} * TILE + y, column = long{blockIdx.x} * TILE + x;
  float sum = 0;
  for (long first = 0; first < k; first += TILE) {
    const long ka = first + x, kb = first + y;
    a_tile[y][x] = row < m && ka < k ? a[trans_a ? ka * lda + row : row * lda + ka] : 0;
    b_tile[y][x] = kb < k && column < n ? b[trans_b ? column * ldb + kb : kb * ldb + column] : 0;
    __syncthreads();
    for (int i = 0; i < TILE; ++i) sum += a_tile[y][i] * b_tile[i][x];
    __syncthreads();
  }
  if (row >= m || column >= n) return;
  float& out = c[row * ldc + column];
  out = beta == 0 ? alpha * sum : alpha * sum + beta * out;
}
