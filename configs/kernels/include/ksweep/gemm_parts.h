// What the kernels of `gemm` and `scaled_gemm` share: the types, the tile order, split-K and the
// epilogue. It reads the macros of those two families.
#pragma once

#include "stage.h"

// Split-K partial sums are added within a cluster, or else by `gemm_reduce`.
#define ADDS_IN_CLUSTER (CLUSTER && SPLIT_K > 1)
#if ADDS_IN_CLUSTER
#include "gemm_cluster_sum.h"
#endif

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

#if ADDS_IN_CLUSTER
#define CLUSTER_DIMS __cluster_dims__(1, SPLIT_K, 1)
#elif CLUSTER
#define CLUSTER_DIMS __cluster_dims__(MULTICAST, 1, 1)
#else
#define CLUSTER_DIMS
#endif

// Concurrent blocks cover a band of this many tile rows, so they share operands in the cache.
constexpr u32 kBandRows = 8;

KS_INLINE i64 ceil_div(i64 a, i64 b) { return (a + b - 1) / b; }
KS_INLINE i64 least(i64 a, i64 b) { return a < b ? a : b; }

// The tiles of one matrix. Three divisions in a row would delay a block's first load, so the host
// gives (2^32 - 1) / divisor for each.
struct Tiling {
  u32 rows, columns;
  u32 inverse_of_tiles, inverse_of_columns, inverse_of_last_band;
};

// The product with the inverse is at most one too small.
KS_INLINE u32 divided(u32 number, u32 divisor, u32 inverse) {
  const u32 quotient = u64{number} * inverse >> 32;
  return quotient + (number - quotient * divisor >= divisor);
}

// The position of tile `number`.
struct Corner {
  KS_INLINE Corner(u32 number, const Tiling& tiling) {
    const u32 tile_rows = tiling.rows, tiles = tile_rows * tiling.columns;
    matrix = divided(number, tiles, tiling.inverse_of_tiles);
    const u32 tile = number - matrix * tiles;
    const u32 band =
        divided(tile, tiling.columns, tiling.inverse_of_columns) / kBandRows * kBandRows;
    const u32 in_band = tile - band * tiling.columns;
    const u32 band_rows = tile_rows - band < kBandRows ? tile_rows - band : kBandRows;
    column = divided(in_band, band_rows,
                     band_rows == kBandRows ? ~0u / kBandRows : tiling.inverse_of_last_band);
    row = band + in_band - column * band_rows;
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
    // As elements, the compiler would split the access to share it with the other branch.
    using Words = Pack<u32, sizeof(Whole) / 4>;
    *reinterpret_cast<Words*>(to) = bit_cast<Words>(whole);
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

  // Writes what lies inside the matrix, or the split's part of it.
  KS_INLINE void store(i64 matrix, i64 row, i64 column, const Run& run) const {
    if (row >= m) return;
    if constexpr (SPLIT_K > 1 && !ADDS_IN_CLUSTER) {
      store_run(partials + ((matrix * SPLIT_K + blockIdx.y) * m + row) * n + column, run,
                n - column, [](Sum sum, const Sum*, int) { return sum; });
    } else {
      store_run(at(matrix, row, column), run, n - column, [&](Sum sum, const Out* old, int i) {
        return finished(sum, old, row, column + i);
      });
    }
  }
};

// The tile of C at (`m0`, `n0`).
struct TileOfResult {
  Result result;
  i64 matrix, m0, n0;

  // `drain(store)` must call `store(row, column, run)` for each run of the tile.
  template <class Drain>
  KS_INLINE void write(Drain drain) const {
    drain([&](u32 row, u32 column, const Run& run) {
      result.store(matrix, m0 + row, n0 + column, run);
    });
  }
};

#if ADDS_IN_CLUSTER
using SplitSum = ClusterSum<Sum, BLOCK_M * BLOCK_N / kRun, SPLIT_K>;
constexpr int kSplitBytes = SplitSum::kSharedBytes;

// Writes a tile once the cluster has added it up.
class TileWriter {
  static constexpr u32 kRunsPerRow = BLOCK_N / kRun;

 public:
  // By the whole block, once it has no other use for the kSplitBytes at `shared`.
  KS_INLINE TileWriter(const TileOfResult& tile, char* shared)
      : tile_(tile), sum_(shared, least(tile.result.m - tile.m0, BLOCK_M) * kRunsPerRow) {
    sum_.offer_room();
  }

  template <class Drain>
  KS_INLINE void write(Drain drain) const {
    sum_.await_room();
    drain([&](u32 row, u32 column, const Run& run) {
      const u32 index = row * kRunsPerRow + column / kRun;
      if (index < sum_.runs()) sum_.send(index / 32, index % 32, run);
    });
    tile_.write([&](auto store) {
      sum_.receive([&](u32 unit, const Run& total, Run*) {
        const u32 index = 32 * unit + threadIdx.x % 32;
        store(index / kRunsPerRow, index % kRunsPerRow * kRun, total);
      });
    });
  }

 private:
  TileOfResult tile_;
  SplitSum sum_;
};
#else
constexpr int kSplitBytes = 0;

struct TileWriter : TileOfResult {
  KS_INLINE TileWriter(const TileOfResult& tile, char*) : TileOfResult(tile) {}
};
#endif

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
