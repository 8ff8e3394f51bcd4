// C = activation(alpha * A * B + beta * C + bias) for each matrix of a batch, all row-major. See
// docs/gemm.md.

#include <ksweep/block_product.h>

using namespace ks;

using In = IN_TYPE;
using Out = OUT_TYPE;
using Sum = SUM_TYPE;
using Bias = BIAS_TYPE;

struct Shape {
  static constexpr int kBlockM = BLOCK_M, kBlockN = BLOCK_N, kBlockK = BLOCK_K;
  static constexpr int kWaveM = WAVE_M, kWaveN = WAVE_N;
  static constexpr int kStages = STAGES, kWaveSize = WAVE_SIZE;
};

using Product =
    BlockProduct<In, Sum, Tile<In, Sum, K_PACK, WAVE_SIZE, TENSOR_CORES>, Shape, !TRANS_A, TRANS_B>;
using Run = Pack<Sum, Product::kRun>;
static_assert(Product::kSharedBytes == SHARED_BYTES, "the manifest's SHARED_BYTES is out of step");

// Blocks that run together cover a band of this many tile rows, so they share operands in the
// cache.
constexpr u32 kBandRows = 8;

KS_INLINE i64 ceil_div(i64 a, i64 b) { return (a + b - 1) / b; }

// With beta 0, C is not read: it may hold anything.
KS_INLINE Out finished(Sum sum, const Out* old, Sum alpha, Sum beta, const Bias* bias, i64 column) {
  Sum x = beta == 0 ? alpha * sum : alpha * sum + beta * cast<Sum>(*old);
  if constexpr (BIAS) x += cast<Sum>(bias[column]);
  if constexpr (ACTIVATION == 1) x = x < 0 ? 0 : x;
  if constexpr (ACTIVATION == 2) {
    // GELU's tanh form, as a sigmoid.
    const Sum y = Sum(-1.5957691216057308) * (x + Sum(0.044715) * x * x * x);
    x /= 1 + (sizeof(Sum) == 8 ? Sum(exp(f64(y))) : Sum(expf(f32(y))));
  }
  return cast<Out>(x);
}

// Writes the first `count` of a run, in one access if it can.
template <class To, class Convert>
KS_INLINE void store_run(To* to, const Run& run, i64 count, Convert convert) {
  using Whole = Pack<To, Product::kRun>;
  if (count >= Product::kRun && reinterpret_cast<u64>(to) % alignof(Whole) == 0) {
    Whole whole;
#pragma unroll
    for (int i = 0; i < Product::kRun; ++i) whole.item[i] = convert(run.item[i], to + i, i);
    *reinterpret_cast<Whole*>(to) = whole;
  } else {
#pragma unroll 1
    for (int i = 0; i < Product::kRun && i < count; ++i) to[i] = convert(run.item[i], to + i, i);
  }
}

// One block for each tile, split of k and matrix. With SPLIT_K above 1 the sums go to `partials`,
// which `gemm_reduce` adds in a fixed order.
extern "C" __global__ void __launch_bounds__(Product::kThreads)
    gemm(Out* c, Sum* partials, const In* a, const In* b, i64 m, i64 n, i64 k, i64 lda, i64 ldb,
         i64 ldc, i64 stride_a, i64 stride_b, i64 stride_c, Sum alpha, Sum beta, const Bias* bias) {
  extern __shared__ __attribute__((aligned(128))) char shared[];

  const u32 tile_rows = ceil_div(m, BLOCK_M), tile_columns = ceil_div(n, BLOCK_N);
  const u32 tile = blockIdx.x % (tile_rows * tile_columns),
            layer = blockIdx.x / (tile_rows * tile_columns);
  const u32 band = tile / tile_columns / kBandRows * kBandRows,
            in_band = tile - band * tile_columns;
  const u32 band_rows = tile_rows - band < kBandRows ? tile_rows - band : kBandRows;
  const i64 m0 = i64{band + in_band % band_rows} * BLOCK_M, n0 = i64{in_band / band_rows} * BLOCK_N;
  const i64 matrix = layer / SPLIT_K;

  const i64 share = ceil_div(ceil_div(k, BLOCK_K), SPLIT_K) * BLOCK_K;
  const i64 k0 = layer % SPLIT_K * share, depth = k - k0 < share ? k - k0 : share;

  StageLoader<Product::LayoutA, Product::kThreads, VECTOR_A> load_a(
      a + matrix * stride_a + (TRANS_A ? k0 * lda + m0 : m0 * lda + k0), lda, m - m0, depth);
  StageLoader<Product::LayoutB, Product::kThreads, VECTOR_B> load_b(
      b + matrix * stride_b + (TRANS_B ? n0 * ldb + k0 : k0 * ldb + n0), ldb, n - n0, depth);
  Product product(shared);
  product.accumulate(load_a, load_b, ceil_div(depth, BLOCK_K));

  product.drain([&](int tile_row, int tile_column, const Run& run) {
    const i64 row = m0 + tile_row, column = n0 + tile_column;
    if (row >= m) return;
    if constexpr (SPLIT_K > 1) {
      store_run(partials + (layer * m + row) * n + column, run, n - column,
                [](Sum sum, const Sum*, int) { return sum; });
    } else {
      store_run(c + matrix * stride_c + row * ldc + column, run, n - column,
                [&](Sum sum, const Out* old, int i) {
                  return finished(sum, old, alpha, beta, bias, column + i);
                });
    }
  });
}

#if SPLIT_K > 1
extern "C" __global__ void gemm_reduce(Out* c, const Sum* partials, i64 batch, i64 m, i64 n,
                                       i64 ldc, i64 stride_c, Sum alpha, Sum beta,
                                       const Bias* bias) {
  const i64 index = i64{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index >= batch * m * n) return;
  const i64 matrix = index / (m * n), within = index % (m * n);
  Sum sum = 0;
#pragma unroll
  for (int split = 0; split < SPLIT_K; ++split)
    sum += partials[(matrix * SPLIT_K + split) * m * n + within];
  Out* const out = c + matrix * stride_c + within / n * ldc + within % n;
  *out = finished(sum, out, alpha, beta, bias, within % n);
}
#endif
