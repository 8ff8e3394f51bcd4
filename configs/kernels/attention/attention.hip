// O = softmax(Q * K * score_scale * scale + bias) * V, fused, with an online softmax. See
// docs/attention.md.
//
// In the `waves` schedule below, scores and weights pass through shared memory, so the softmax code
// is the same for every Tile.

#include "problem.h"

#if BULK
#include "bulk.h"
#elif THIN
#include "thin.h"
#else
#include "mend.h"
#include "wave_product.h"

constexpr int kThreads = BLOCK_M / WAVE_M * WAVES_N * WAVE_SIZE;
constexpr int kTeam = kThreads / BLOCK_M;  // Neighbouring lanes that share a row's softmax.
constexpr int kPack = TENSOR_CORES ? 1 : 2;

using ScoreTile = Tile<Key, SCORE_TYPE, kPack, WAVE_SIZE, TENSOR_CORES>;
using OutTile = Tile<Value, f32, kPack, WAVE_SIZE, TENSOR_CORES>;
using LayoutQ = StageLayout<Key, BLOCK_M, BLOCK_K, !TRANS_Q, ScoreTile::kSwizzled>;
using LayoutK = StageLayout<Key, BLOCK_N, BLOCK_K, TRANS_K, ScoreTile::kSwizzled>;
using LayoutP = StageLayout<Value, BLOCK_M, BLOCK_N, true, OutTile::kSwizzled>;
using LayoutV = StageLayout<Value, BLOCK_V, BLOCK_N, TRANS_V, OutTile::kSwizzled>;
using Scores = WaveProduct<ScoreTile, LayoutQ, LayoutK, WAVE_M, BLOCK_N / WAVES_N>;
using Sums = WaveProduct<OutTile, LayoutP, LayoutV, WAVE_M, BLOCK_V / WAVES_N>;

// The rows of `scores` and `out` are padded to avoid bank conflicts.
struct Shared {
  struct Step {
    char q[LayoutQ::kBytes], k[LayoutK::kBytes], v[LayoutV::kBytes], p[LayoutP::kBytes];
    f32 scores[BLOCK_M][BLOCK_N + kTeam];
  };
  union {
    Step step;
    f32 out[BLOCK_M][BLOCK_V + 1];
  };
  f32 factor[BLOCK_M];  // What each row's sums are multiplied by next.
};
static_assert(sizeof(Shared) == SHARED_BYTES, "the manifest's SHARED_BYTES is out of step");

// The online softmax of one query. Each lane of its team takes every kTeam-th key.
class RowSoftmax {
 public:
  const int row = threadIdx.x / kTeam, member = threadIdx.x % kTeam;

  // Turns the row's scores into weights, which are 0 from `visible` on. `adjust(score, key)` gives
  // a visible key's final score. Returns the factor that rescales the earlier sums.
  template <class Adjust>
  KS_INLINE f32 advance(Shared::Step& step, i64 visible, Adjust adjust) {
    f32* const scores = step.scores[row];
    f32 peak = peak_;
#pragma unroll 4
    for (int i = 0; i < BLOCK_N / kTeam; ++i) {
      const int key = i * kTeam + member;
      scores[key] = key < visible ? adjust(scores[key], key) : -INFINITY;
      peak = fmaxf(peak, scores[key]);
    }
    peak = team_peak<kTeam>(peak);

    const f32 shift = shift_for(peak), decay = __expf(peak_ - shift);
    f32 added = 0;
#pragma unroll 4
    for (int i = 0; i < BLOCK_N / kTeam; ++i) {
      const int key = i * kTeam + member;
      const f32 weight = __expf(scores[key] - shift);
      added += weight;
      *reinterpret_cast<Value*>(step.p + LayoutP::offset(row, key * sizeof(Value))) =
          cast<Value>(weight);
    }
    total_ = total_ * decay + team_total<kTeam>(added);
    peak_ = peak;
    return decay;
  }

  KS_INLINE f32 normaliser() const { return total_ == 0 ? 0.0f : 1 / total_; }
  KS_INLINE f32 log_sum_exp() const { return peak_ + logf(total_); }

 private:
  f32 peak_ = -INFINITY, total_ = 0;
};

// Writes the first `rows` and `columns` of the block's tile, coalesced.
template <class To>
KS_INLINE void store_tile(To* to, const Shared& shared, i64 rows, i64 columns, i64 pitch,
                          bool transposed) {
#pragma unroll 1
  for (u32 i = threadIdx.x; i < BLOCK_M * BLOCK_V; i += kThreads) {
    const u32 row = transposed ? i % BLOCK_M : i / BLOCK_V,
              column = transposed ? i / BLOCK_M : i % BLOCK_V;
    if (row >= rows || column >= columns) continue;
    to[transposed ? column * pitch + row : row * pitch + column] =
        cast<To>(shared.out[row][column] * shared.factor[row]);
  }
}

extern "C" __global__ void __launch_bounds__(kThreads) attention(ATTENTION_PARAMETERS) {
  extern __shared__ __attribute__((aligned(128))) char memory[];
  Shared& shared = *reinterpret_cast<Shared*>(memory);
  Shared::Step& step = shared.step;

  const Problem p = ATTENTION_PROBLEM;
  const Place place(p, blockIdx.x);
  const i64 matrix = place.target.matrix, m0 = place.m0, v0 = place.v0;
  const i64 rows = place.rows, columns = place.columns, begin = place.begin, end = place.end;
  q += matrix * height * head_dim_qk;
  k += place.kv_matrix * seq_len_k * head_dim_qk;
  v += place.kv_matrix * seq_len_k * head_dim_v;

  RowSoftmax softmax;
  const i64 query = m0 + softmax.row;
  const i64 row_end = softmax.row < rows ? place.end_for(query) : 0;
  const i64 row_start = (matrix * height + query) * seq_len_k;

  const int lane = threadIdx.x % WAVE_SIZE, wave = threadIdx.x / WAVE_SIZE;
  const int wave_row = wave / WAVES_N * WAVE_M, wave_column = wave % WAVES_N;
  Sums sums(wave_row, wave_column * (BLOCK_V / WAVES_N), lane);

#pragma unroll 1
  for (i64 n0 = begin; n0 < end; n0 += BLOCK_N) {
    const i64 keys = end - n0;
    fill_stage<LayoutV, kThreads>(step.v,
                                  v + (TRANS_V ? v0 * seq_len_k + n0 : n0 * head_dim_v + v0),
                                  TRANS_V ? seq_len_k : head_dim_v, columns, keys);

    Scores scores(wave_row, wave_column * (BLOCK_N / WAVES_N), lane);
#pragma unroll 1
    for (int d0 = 0; d0 < head_dim_qk; d0 += BLOCK_K) {
      if (d0 > 0) __syncthreads();  // Every warp has read the stages.
      // If Q fits in one stage, it stays there.
      if (n0 == begin || head_dim_qk > BLOCK_K) {
        fill_stage<LayoutQ, kThreads>(step.q,
                                      q + (TRANS_Q ? d0 * seq_len_q + m0 : m0 * head_dim_qk + d0),
                                      TRANS_Q ? seq_len_q : head_dim_qk, rows, head_dim_qk - d0);
      }
      fill_stage<LayoutK, kThreads>(step.k,
                                    k + (TRANS_K ? n0 * head_dim_qk + d0 : d0 * seq_len_k + n0),
                                    TRANS_K ? head_dim_qk : seq_len_k, keys, head_dim_qk - d0);
      commit_copies();
      await_copies<0>();
      scores.add(step.q, step.k);
    }
    scores.for_each([&](int row, int key, SCORE_TYPE sum) { step.scores[row][key] = sum; });
    __syncthreads();  // All scores are written.

    const f32 decay = softmax.advance(step, row_end - n0, [&](f32 score, int key) {
      score *= score_scale;
      if (scale) score *= cast<f32>(scale[row_start + n0 + key]);
      if (bias) score += cast<f32>(bias[row_start + n0 + key]);
      return score;
    });
    if (softmax.member == 0) shared.factor[softmax.row] = decay;
    __syncthreads();  // All weights are written.

    sums.for_each([&](int row, int, f32& sum) { sum *= shared.factor[row]; });
    sums.add(step.p, step.v);
    __syncthreads();  // The step's memory is free.
  }

  bool spoilt = false;
  sums.for_each([&](int row, int column, f32 sum) {
    shared.out[row][column] = sum;
    spoilt |= is_nan(sum);
  });
  if (softmax.member == 0) shared.factor[softmax.row] = softmax.normaliser();
  __syncthreads();

  const Target& target = place.target;
  if (target.is_split()) {
    store_tile(target.in_split_o(p, m0, v0), shared, rows, columns, head_dim_v, false);
  } else {
    store_tile(target.in_o(p, m0, v0), shared, rows, columns, trans_o ? seq_len_q : head_dim_v,
               trans_o);
  }
  if (target.takes_lse(p) && v0 == 0 && softmax.member == 0 && softmax.row < rows)
    target.store_lse(p, query, softmax.log_sum_exp());
  if (causal && __syncthreads_or(spoilt))
    mend<WAVE_M, BLOCK_V / WAVES_N>(p, place, wave_row, wave_column * (BLOCK_V / WAVES_N));
}
#endif
