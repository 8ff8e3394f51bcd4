// The GEMV-like schedule, for a small m, n or k. Little is reused, so the operands go straight into
// registers, and speed depends on keeping many loads in flight.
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

// `Count` elements on their way. They are kept as words, since to take them apart would mean to
// wait.
template <int Count, bool Whole>
class Fetched {
  using Items = Pack<In, Count>;

 public:
  // Takes elements that are `step` apart, and zeroes all but the first `valid`. If `Whole`, they
  // form one aligned vector that is valid entirely or not at all.
  KS_INLINE void fetch(const In* from, i64 step, i32 valid) {
    if constexpr (kInWords) {
      words_ = {};
      if (valid > 0) words_ = *reinterpret_cast<const decltype(words_)*>(from);
    } else {
#pragma unroll
      for (int i = 0; i < Count; ++i) items_.item[i] = load_or_zero(from + i * step, i < valid);
    }
  }

  KS_INLINE Sum operator[](int i) const {
    if constexpr (kInWords) {
      return cast<Sum>(bit_cast<Items>(words_).item[i]);
    } else {
      return cast<Sum>(items_.item[i]);
    }
  }

 private:
  static constexpr bool kInWords = Whole && Count > 1 && sizeof(Items) >= 4;

  Pack<u32, (sizeof(Items) + 3) / 4> words_;
  Items items_;
};

constexpr int kSums = BLOCK_M * kOwnColumns;

// One thread's sums. `a` and `b` point to its next elements, and the sizes count from there.
struct Strand {
  const In *a, *b;
  i64 lda, ldb;
  i32 rows, columns, depth;
  Sum sums[kSums] = {};

  // Accumulates the first `left` values of k in `Steps` steps, issuing all loads before using any.
  template <int Steps, bool Whole>
  KS_INLINE void add(i32 left) {
    constexpr bool kWholeA = Whole && !TRANS_A && VECTOR_A >= kOwnDepth * sizeof(In);
    Fetched<kVector, Whole> from_b[Steps];
    Fetched<kOwnDepth, kWholeA> from_a[Steps][BLOCK_M];
#pragma unroll
    for (int s = 0; s < Steps; ++s) {
      const i32 in_step = Whole ? (s * BLOCK_K < left ? kVector : 0) : left - s * BLOCK_K;
      from_b[s].fetch(b + s * BLOCK_K * (TRANS_B ? 1 : ldb), 1,
                      Whole || TRANS_B || in_step <= 0 ? in_step : columns);
#pragma unroll
      for (int i = 0; i < BLOCK_M; ++i) {
        // The last row stands in for those past the edge, whose sums are not stored.
        const i32 row = i == 0 || i < rows ? i : rows - 1;
        from_a[s][i].fetch(a + (TRANS_A ? s * BLOCK_K * lda + row : row * lda + s * BLOCK_K),
                           TRANS_A ? lda : 1, in_step);
      }
    }
#pragma unroll
    for (int s = 0; s < Steps; ++s) {
#pragma unroll
      for (int i = 0; i < BLOCK_M; ++i) {
#pragma unroll
        for (int v = 0; v < kVector; ++v) {
          sums[i * kOwnColumns + v % kOwnColumns] += from_a[s][i][v % kOwnDepth] * from_b[s][v];
        }
      }
    }
  }

  KS_INLINE void advance(i32 k) {
    a += k * (TRANS_A ? lda : 1);
    b += k * (TRANS_B ? 1 : ldb);
  }

  KS_INLINE void accumulate() {
    // Along k only the last vector can be partial; along n, all of a thread's are, or none.
    const i32 whole = TRANS_B ? (depth % BLOCK_K < kVector ? depth - depth % BLOCK_K : depth)
                              : (columns < kVector ? 0 : depth);
    i32 done = 0;
#pragma unroll 1
    for (; done < whole; done += STAGES * BLOCK_K, advance(STAGES * BLOCK_K))
      add<STAGES, true>(whole - done);
    if (kVector == 1 || whole == depth) return;
    advance(whole - done);
#pragma unroll 1
    for (done = whole; done < depth; done += BLOCK_K, advance(BLOCK_K)) add<1, false>(depth - done);
  }
};

// Adds the first `Count` sums over the `Lanes` lanes that share them, and calls `keep(index, sum)`
// once for each. While it can, a lane hands half of its sums to its partner, which spares shuffles.
template <int Count, int Lanes, class Keep>
KS_INLINE void add_over_lanes(Sum (&sums)[kSums], u32 first, bool keeps, Keep keep) {
  if constexpr (Lanes == 1) {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (keeps) keep(first + i, sums[i]);
    }
  } else {
    constexpr int kMask = Lanes / 2 * kDistance, kHalf = Count / 2;
    const bool upper = (threadIdx.x & kMask) != 0;
    if constexpr (Count == 1) {
      sums[0] += from_lane_xor(sums[0], kMask);
      add_over_lanes<1, Lanes / 2>(sums, first, keeps && !upper, keep);
    } else {
#pragma unroll
      for (int i = 0; i < kHalf; ++i) {
        const Sum low = sums[i], high = sums[kHalf + i];
        sums[i] = (upper ? high : low) + from_lane_xor(upper ? low : high, kMask);
      }
      add_over_lanes<kHalf, Lanes / 2>(sums, first + upper * kHalf, keeps, keep);
    }
  }
}

// Without the 1, the compiler spares registers by waiting for some loads before it issues the rest.
extern "C" __global__ void __launch_bounds__(kThreads, 1) CLUSTER_DIMS
    gemm(RESULT_PARAMETERS, const In* a, const In* b, i64 k, i64 lda, i64 ldb, i64 stride_a,
         i64 stride_b, Tiling tiling) {
  extern __shared__ __attribute__((aligned(128))) char shared[];

  const Corner corner(blockIdx.x, tiling);
  const i64 matrix = corner.matrix, m0 = i64{corner.row} * BLOCK_M,
            n0 = i64{corner.column} * BLOCK_N;
  const TileWriter writer({RESULT, matrix, m0, n0}, shared + kPartBytes);
  const Split split(k);
  const u32 along_k = TRANS_B ? threadIdx.x % kAlongK : threadIdx.x / kAlongN;
  const u32 column = (TRANS_B ? threadIdx.x / kAlongK : threadIdx.x % kAlongN) * kOwnColumns;
  const i64 k1 = split.k0 + along_k * kOwnDepth, n1 = n0 + column;

  Strand strand{a + matrix * stride_a + (TRANS_A ? k1 * lda + m0 : m0 * lda + k1),
                b + matrix * stride_b + (TRANS_B ? n1 * ldb + k1 : k1 * ldb + n1),
                lda,
                ldb,
                i32(m - m0),
                i32(n - n1),
                i32(split.k0 + split.depth - k1)};
  if (strand.depth > 0 && strand.columns > 0) strand.accumulate();

  Sum* const parts = reinterpret_cast<Sum*>(shared);
  Sum* const own = parts + along_k / kInWave * BLOCK_M * BLOCK_N + column;
  add_over_lanes<kSums, kInWave>(strand.sums, 0, true, [&](u32 index, Sum sum) {
    own[index / kOwnColumns * BLOCK_N + index % kOwnColumns] = sum;
  });
  __syncthreads();
  writer.write([&](auto store) {
#pragma unroll 1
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
