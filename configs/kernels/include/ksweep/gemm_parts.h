// What the kernels of `gemm` and `scaled_gemm` share: the types, the tile order, split-K and the
// epilogue. It reads the macros of those two families.
#pragma once

#include "cluster.h"

using namespace ks;

using In = IN_TYPE;
using Out = OUT_TYPE;
using Sum = SUM_TYPE;
using Bias = BIAS_TYPE;

// Only `scaled_gemm` has scales: 1 is one for the whole operand, and 2 one for each row or column.
#ifdef SCALING_A
#define SCALE_PARAMETERS , const f32 *scale_a, const f32 *scale_b
#define SCALES , scale_a, scale_b
#else
#define SCALING_A 0
#define SCALING_B 0
#define SCALE_PARAMETERS
#define SCALES
#endif

struct Shape {
  static constexpr int kBlockM = BLOCK_M, kBlockN = BLOCK_N, kBlockK = BLOCK_K;
  static constexpr int kWaveM = WAVE_M, kWaveN = WAVE_N;
  static constexpr int kStages = STAGES, kWaveSize = WAVE_SIZE;
};

constexpr int kRun = 4;
using Run = Pack<Sum, kRun>;

// Split-K partial sums are added within a cluster, or else by `gemm_reduce`.
#define ADDS_IN_CLUSTER (CLUSTER && SPLIT_K > 1)
#if ADDS_IN_CLUSTER
#define CLUSTER_DIMS __cluster_dims__(1, SPLIT_K, 1)
#elif CLUSTER
#define CLUSTER_DIMS __cluster_dims__(2, 1, 1)
#else
#define CLUSTER_DIMS
#endif
// The rows of a partial tile are padded to avoid bank conflicts.
constexpr int kSplitPitch = BLOCK_N + 2 * kRun;
constexpr int kSplitBytes = ADDS_IN_CLUSTER ? BLOCK_M * kSplitPitch * sizeof(Sum) : 0;

// Concurrent blocks cover a band of this many tile rows, so they share operands in the cache.
constexpr u32 kBandRows = 8;

KS_INLINE i64 ceil_div(i64 a, i64 b) { return (a + b - 1) / b; }
KS_INLINE i64 least(i64 a, i64 b) { return a < b ? a : b; }

// The position of tile `number`, with `tile_rows` by `tile_columns` tiles in each matrix.
struct Corner {
  KS_INLINE Corner(u32 number, u32 tile_rows, u32 tile_columns)
      : matrix(number / (tile_rows * tile_columns)) {
    const u32 tile = number - matrix * tile_rows * tile_columns;
    const u32 band = tile / tile_columns / kBandRows * kBandRows,
              in_band = tile - band * tile_columns;
    const u32 band_rows = tile_rows - band < kBandRows ? tile_rows - band : kBandRows;
    row = band + in_band % band_rows;
    column = in_band / band_rows;
  }

  u32 matrix, row, column;
};

// The block's part of k. The last splits may have none.
struct Split {
  KS_INLINE explicit Split(i64 k) {
    const i64 share = ceil_div(ceil_div(k, BLOCK_K), SPLIT_K) * BLOCK_K;
    k0 = SPLIT_K > 1 ? blockIdx.y * share : 0;
    depth = SPLIT_K > 1 ? least(k - k0, share) : k;
  }

  i64 k0, depth;
};

// Writes the first `count` of a run, in one access if it can.
template <class To, class Convert>
KS_INLINE void store_run(To* to, const Run& run, i64 count, Convert convert) {
  using Whole = Pack<To, kRun>;
  if (count >= kRun && reinterpret_cast<u64>(to) % alignof(Whole) == 0) {
    Whole whole;
#pragma unroll
    for (int i = 0; i < kRun; ++i) whole.item[i] = convert(run.item[i], to + i, i);
    *reinterpret_cast<Whole*>(to) = whole;
  } else {
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      if (i < count) to[i] = convert(run.item[i], to + i, i);
    }
  }
}

struct Result {
  Out* c;
  Sum* partials;
  i64 m, n, ldc, stride_c;
  Sum alpha, beta;
  const Bias* bias;
  const f32 *scale_a = nullptr, *scale_b = nullptr;

  KS_INLINE Out* at(i64 matrix, i64 row, i64 column) const {
    return c + matrix * stride_c + row * ldc + column;
  }

  KS_INLINE Sum scale_of_row(i64 row) const {
    return SCALING_A ? scale_a[SCALING_A == 2 ? row : 0] : 1;
  }
  KS_INLINE Sum scale_of_column(i64 column) const {
    return SCALING_B ? scale_b[SCALING_B == 2 ? column : 0] : 1;
  }

  static KS_INLINE Sum activated(Sum x) {
    if constexpr (ACTIVATION == 1) x = x < 0 ? 0 : x;
    if constexpr (ACTIVATION == 2) {
      // GELU's tanh form, as a sigmoid.
      const Sum y = Sum(-1.5957691216057308) * (x + Sum(0.044715) * x * x * x);
      x /= 1 + (sizeof(Sum) == 8 ? Sum(exp(f64(y))) : Sum(expf(f32(y))));
    }
    return x;
  }

  // With beta 0, C is not read: it may hold anything.
  KS_INLINE Out finished(Sum sum, const Out* old, i64 row, i64 column) const {
    sum *= alpha * scale_of_row(row) * scale_of_column(column);
    if (beta != 0) sum += beta * cast<Sum>(*old);
    if constexpr (BIAS) sum += cast<Sum>(bias[column]);
    return cast<Out>(activated(sum));
  }

  // `drain(store)` must call `store(row, column, run)` for each run of the tile at (`m0`, `n0`).
  // `split_tile` is kSplitBytes of shared memory.
  template <class Drain>
  KS_INLINE void store_tile(i64 matrix, i64 m0, i64 n0, char* split_tile, Drain drain) const {
    const auto store = [&](int tile_row, int tile_column, const Run& run) {
      const i64 row = m0 + tile_row, column = n0 + tile_column;
      if (row >= m) return;
      if constexpr (SPLIT_K > 1 && !ADDS_IN_CLUSTER) {
        store_run(partials + ((matrix * SPLIT_K + blockIdx.y) * m + row) * n + column, run,
                  n - column, [](Sum sum, const Sum*, int) { return sum; });
      } else {
        store_run(at(matrix, row, column), run, n - column, [&](Sum sum, const Out* old, int i) {
          return finished(sum, old, row, column + i);
        });
      }
    };
#if ADDS_IN_CLUSTER
    Sum* const sums = reinterpret_cast<Sum*>(split_tile);
    drain([&](int row, int column, auto run) {
      *reinterpret_cast<decltype(run)*>(sums + row * kSplitPitch + column) = run;
    });
    add_over_cluster<SPLIT_K, BLOCK_N, kSplitPitch>(sums, least(m - m0, BLOCK_M), store);
#else
    drain(store);
#endif
  }
};

#define RESULT_PARAMETERS                                                          \
  Out *c, Sum *partials, i64 m, i64 n, i64 ldc, i64 stride_c, Sum alpha, Sum beta, \
      const Bias *bias SCALE_PARAMETERS
#define RESULT \
  Result { c, partials, m, n, ldc, stride_c, alpha, beta, bias SCALES }

#if SPLIT_K > 1 && !ADDS_IN_CLUSTER
// Adds the splits' sums in a fixed order.
extern "C" __global__ void gemm_reduce(RESULT_PARAMETERS, i64 batch) {
  const i64 index = i64{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index >= batch * m * n) return;
  const i64 matrix = index / (m * n), within = index % (m * n);
  Sum sum = 0;
#pragma unroll
  for (int split = 0; split < SPLIT_K; ++split)
    sum += partials[(matrix * SPLIT_K + split) * m * n + within];
  Out* const out = c + matrix * stride_c + within / n * ldc + within % n;
  *out = RESULT.finished(sum, out, within / n, within % n);
}
#endif
