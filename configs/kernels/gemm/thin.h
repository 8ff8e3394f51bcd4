// The GEMV-like schedule for small m. B is barely reused, so it goes straight into registers, and
// speed depends on keeping many loads in flight.
#pragma once

#include <ksweep/gemm_parts.h>

// In one step the threads cover BLOCK_K by BLOCK_N elements of B, with one vector each.
constexpr int kVector = VECTOR_B / sizeof(In);
constexpr int kOwnColumns = TRANS_B ? 1 : kVector, kOwnDepth = TRANS_B ? kVector : 1;
constexpr int kAlongN = BLOCK_N / kOwnColumns, kAlongK = BLOCK_K / kOwnDepth;
constexpr int kThreads = kAlongN * kAlongK;
// In a warp, kInWave threads share columns, kDistance lanes apart.
constexpr int kDistance = TRANS_B ? 1 : kAlongN;
constexpr int kInWave = TRANS_B ? (kAlongK < WAVE_SIZE ? kAlongK : WAVE_SIZE)
                                : (kAlongN < WAVE_SIZE ? WAVE_SIZE / kAlongN : 1);
constexpr int kParts = kAlongK / kInWave;
constexpr int kPartBytes = kParts * BLOCK_M * BLOCK_N * sizeof(Sum);
static_assert(kPartBytes + kSplitBytes == SHARED_BYTES,
              "the manifest's SHARED_BYTES is out of step");

// Loads `Count` elements, `step` apart, zeroing all but the first `valid`. If `Whole`, they form
// one aligned vector that is valid entirely or not at all.
template <int Count, bool Whole>
KS_INLINE Pack<In, Count> fetch(const In* from, i64 step, i64 valid) {
  Pack<In, Count> pack{};
  if constexpr (Whole) {
    if (valid > 0) pack = *reinterpret_cast<const Pack<In, Count>*>(from);
  } else {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (i < valid) pack.item[i] = from[i * step];
    }
  }
  return pack;
}

// One thread's sums. `a` and `b` point to its first elements, and the sizes count from there.
struct Strand {
  const In *a, *b;
  i64 lda, ldb, rows, columns, depth;
  Sum sums[BLOCK_M][kOwnColumns] = {};

  // Accumulates `Steps` steps from `k` on, issuing all loads before using any.
  template <int Steps, bool Whole>
  KS_INLINE void add(i64 k) {
    constexpr bool kWholeA = Whole && !TRANS_A && VECTOR_A >= kOwnDepth * sizeof(In);
    Pack<In, kVector> from_b[Steps];
    Pack<In, kOwnDepth> from_a[Steps][BLOCK_M];
#pragma unroll
    for (int s = 0; s < Steps; ++s, k += BLOCK_K) {
      const i64 left = columns > 0 ? depth - k : 0;
      from_b[s] = fetch<kVector, Whole>(b + (TRANS_B ? k : k * ldb), 1,
                                        TRANS_B || left <= 0 ? left : columns);
#pragma unroll
      for (int i = 0; i < BLOCK_M; ++i) {
        from_a[s][i] = fetch<kOwnDepth, kWholeA>(a + (TRANS_A ? k * lda + i : i * lda + k),
                                                 TRANS_A ? lda : 1, i < rows ? left : 0);
      }
    }
#pragma unroll
    for (int s = 0; s < Steps; ++s) {
#pragma unroll
      for (int i = 0; i < BLOCK_M; ++i) {
#pragma unroll
        for (int v = 0; v < kVector; ++v) {
          sums[i][v % kOwnColumns] +=
              cast<Sum>(from_a[s][i].item[v % kOwnDepth]) * cast<Sum>(from_b[s].item[v]);
        }
      }
    }
  }

  KS_INLINE void accumulate() {
    // Along k only the last vector can be partial; along n, all of a thread's are, or none.
    const i64 whole = TRANS_B ? (depth % BLOCK_K < kVector ? depth - depth % BLOCK_K : depth)
                              : (columns < kVector ? 0 : depth);
    const i64 all = depth;
    depth = whole;
#pragma unroll 1
    for (i64 k = 0; k < whole; k += STAGES * BLOCK_K) add<STAGES, true>(k);
    depth = all;
#pragma unroll 1
    for (i64 k = whole; k < all && columns > 0; k += BLOCK_K) add<1, false>(k);
  }
};

extern "C" __global__ void __launch_bounds__(kThreads) CLUSTER_DIMS
    gemm(RESULT_PARAMETERS, const In* a, const In* b, i64 k, i64 lda, i64 ldb, i64 stride_a,
         i64 stride_b) {
  extern __shared__ __attribute__((aligned(128))) char shared[];

  const Corner corner(blockIdx.x, ceil_div(m, BLOCK_M), ceil_div(n, BLOCK_N));
  const i64 matrix = corner.matrix, m0 = i64{corner.row} * BLOCK_M,
            n0 = i64{corner.column} * BLOCK_N;
  const Split split(k);
  const u32 along_k = TRANS_B ? threadIdx.x % kAlongK : threadIdx.x / kAlongN;
  const u32 column = (TRANS_B ? threadIdx.x / kAlongK : threadIdx.x % kAlongN) * kOwnColumns;
  const i64 k1 = split.k0 + along_k * kOwnDepth, n1 = n0 + column;

  Strand strand{a + matrix * stride_a + (TRANS_A ? k1 * lda + m0 : m0 * lda + k1),
                b + matrix * stride_b + (TRANS_B ? n1 * ldb + k1 : k1 * ldb + n1),
                lda,
                ldb,
                m - m0,
                n - n1,
                split.k0 + split.depth - k1};
  if (strand.depth > 0) strand.accumulate();

  Sum* const parts = reinterpret_cast<Sum*>(shared);
#pragma unroll
  for (int i = 0; i < BLOCK_M; ++i) {
#pragma unroll
    for (int j = 0; j < kOwnColumns; ++j) {
      Sum sum = strand.sums[i][j];
#pragma unroll
      for (int lanes = 1; lanes < kInWave; lanes *= 2) sum += from_lane_xor(sum, lanes * kDistance);
      if (along_k % kInWave == 0)
        parts[(along_k / kInWave * BLOCK_M + i) * BLOCK_N + column + j] = sum;
    }
  }
  __syncthreads();
  RESULT.store_tile(matrix, m0, n0, shared + kPartBytes, [&](auto store) {
    for (u32 at = threadIdx.x * kRun; at < BLOCK_M * BLOCK_N; at += kThreads * kRun) {
      Run total{};
#pragma unroll
      for (int part = 0; part < kParts; ++part) {
        const Run run = *reinterpret_cast<const Run*>(parts + part * BLOCK_M * BLOCK_N + at);
#pragma unroll
        for (int i = 0; i < kRun; ++i) total.item[i] += run.item[i];
      }
      store(at / BLOCK_N, at % BLOCK_N, total);
    }
  });
}
