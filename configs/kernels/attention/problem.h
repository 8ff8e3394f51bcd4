// What the schedules share: the types, a block's place in the problem, and the merging of splits.
#pragma once

#include <ksweep/stage.h>

using namespace ks;

using Key = QK_TYPE;   // Of Q and K.
using Value = V_TYPE;  // Of V, O, the scale, the bias and the weights.

KS_INLINE i64 ceil_div(i64 a, i64 b) { return (a + b - 1) / b; }
KS_INLINE i64 least(i64 a, i64 b) { return a < b ? a : b; }

// An all-reduce over `Team` adjacent lanes.
template <int Team, class Combine>
KS_INLINE f32 over_team(f32 value, Combine combine) {
#pragma unroll
  for (int distance = 1; distance < Team; distance *= 2)
    value = combine(value, from_lane_xor(value, distance));
  return value;
}
template <int Team>
KS_INLINE f32 team_peak(f32 value) {
  return over_team<Team>(value, [](f32 a, f32 b) { return fmaxf(a, b); });
}
template <int Team>
KS_INLINE f32 team_total(f32 value) {
  return over_team<Team>(value, [](f32 a, f32 b) { return a + b; });
}

// The value to subtract from scores before exp. With no keys, -inf - -inf would be NaN.
KS_INLINE f32 shift_for(f32 peak) { return peak == -INFINITY ? 0.0f : peak; }

// The kernels see Q as `heads_q` matrices of `height` rows for each batch entry. A matrix is one
// head, or all the heads that share K and V, one below the other. That is how they lie in memory,
// and a tile then reads K and V once for all its heads. Transposed heads are never stacked.
//
// The first `split_tiles` tiles, which hold the first `split_rows` rows of all, have their keys cut
// into `splits`. Each split's O and log-sum-exp go to `split_o` and `split_lse`. The other
// `whole_tiles` write O itself. `lse`, `scale`, `bias` and `kv_lengths` may be null.
struct Problem {
  Value* o;
  f32 *lse, *split_o, *split_lse;
  const Key *q, *k;
  const Value *v, *scale, *bias;
  const i32* kv_lengths;
  u32 heads_q, heads_kv;
  i64 height, seq_len_q, seq_len_k;
  i32 head_dim_qk, head_dim_v;
  u32 whole_tiles, split_tiles, splits;
  i64 split_rows;
  i32 trans_o, causal;
  f32 score_scale;
};
#define ATTENTION_PARAMETERS                                                                      \
  Value *o, f32 *lse, f32 *split_o, f32 *split_lse, const Key *q, const Key *k, const Value *v,   \
      const Value *scale, const Value *bias, const i32 *kv_lengths, u32 heads_q, u32 heads_kv,    \
      i64 height, i64 seq_len_q, i64 seq_len_k, i32 head_dim_qk, i32 head_dim_v, u32 whole_tiles, \
      u32 split_tiles, u32 splits, i64 split_rows, i32 trans_o, i32 causal, f32 score_scale
#define ATTENTION_PROBLEM                                                                          \
  {o,          lse,         split_o,     split_lse, q,          k,         v,         scale,       \
   bias,       kv_lengths,  heads_q,     heads_kv,  height,     seq_len_q, seq_len_k, head_dim_qk, \
   head_dim_v, whole_tiles, split_tiles, splits,    split_rows, trans_o,   causal,    score_scale}

// Where the results for one matrix, and one split of its keys, go.
struct Target {
  static constexpr u32 kWhole = ~0u;
  u32 matrix, split;

  KS_INLINE bool is_split() const { return split != kWhole; }

  KS_INLINE Value* in_o(const Problem& p, i64 row, i64 column) const {
    return p.o + (!WHOLE_RUNS && p.trans_o ? (i64{matrix} * p.head_dim_v + column) * p.height + row
                                           : (matrix * p.height + row) * p.head_dim_v + column);
  }
  KS_INLINE f32* in_split_o(const Problem& p, i64 row, i64 column) const {
    return p.split_o + (split * p.split_rows + matrix * p.height + row) * p.head_dim_v + column;
  }

  KS_INLINE f32 load(const Problem& p, i64 row, i64 column) const {
    return is_split() ? *in_split_o(p, row, column) : cast<f32>(*in_o(p, row, column));
  }
  KS_INLINE void store(const Problem& p, i64 row, i64 column, f32 mean) const {
    if (is_split()) {
      *in_split_o(p, row, column) = mean;
    } else {
      *in_o(p, row, column) = cast<Value>(mean);
    }
  }

  KS_INLINE bool takes_lse(const Problem& p) const { return is_split() || p.lse; }
  KS_INLINE void store_lse(const Problem& p, i64 row, f32 value) const {
    (is_split() ? p.split_lse + split * p.split_rows : p.lse)[matrix * p.height + row] = value;
  }
};

// A tile of O, and its keys. The whole tiles come first, and then the others, split by split. Both
// are taken from the last to the first, since under a causal mask the last queries take longest.
struct Place {
  KS_INLINE Place(const Problem& p, u32 index)
      : causal(p.causal), period(p.height > p.seq_len_q ? p.seq_len_q : 0) {
    const bool whole = index < p.whole_tiles;
    const u32 splits = whole ? 1 : p.splits;
    const u32 split = whole ? 0 : (index - p.whole_tiles) / p.split_tiles;
    const u32 number = p.whole_tiles + (split + 1) * p.split_tiles - 1 - index;
    const u32 tile_rows = ceil_div(p.height, BLOCK_M);
    const u32 tile_columns = ceil_div(p.head_dim_v, BLOCK_V);
    const u32 matrix = number / (tile_rows * tile_columns);
    const u32 tile = number % (tile_rows * tile_columns);
    target = {matrix, whole ? Target::kWhole : split};
    const u32 entry = matrix / p.heads_q, head = matrix % p.heads_q;
    kv_matrix = i64{entry} * p.heads_kv + head / (p.heads_q / p.heads_kv);
    m0 = i64{tile / tile_columns} * BLOCK_M;
    v0 = tile % tile_columns * BLOCK_V;
    rows = least(p.height - m0, BLOCK_M);
    columns = p.head_dim_v - v0;

    // Splits start at whole steps, which keeps the copies aligned. The last ones may be empty.
    length = p.kv_lengths ? p.kv_lengths[entry] : p.seq_len_k;
    const u32 steps = ceil_div(length, BLOCK_N);
    const i64 share = i64{(steps + splits - 1) / splits} * BLOCK_N;
    begin = split * share;
    split_end = least(begin + share, length);
    diagonal = p.kv_lengths ? length - p.seq_len_q : 0;
    end = end_for_query(least(query_in(m0) + rows, p.seq_len_q) - 1);
  }

  // The end of the keys that this row of the matrix sees in this split.
  KS_INLINE i64 end_for(i64 row) const { return end_for_query(query_in(row)); }

  bool causal;
  u32 period;  // The rows of each head if heads are stacked, and otherwise 0.
  Target target;
  i64 kv_matrix, m0, v0, rows, columns, length, begin, end, split_end, diagonal;

 private:
  KS_INLINE i64 query_in(i64 row) const { return causal && period ? u32(row) % period : row; }
  KS_INLINE i64 end_for_query(i64 query) const {
    return causal ? least(split_end, query + diagonal + 1) : split_end;
  }
};

// One thread for each element of the split rows. Each split is weighted by its share of the
// softmax's denominator.
extern "C" __global__ void attention_merge(Value* o, f32* lse, const f32* split_o,
                                           const f32* split_lse, i64 split_rows, i64 height,
                                           i32 head_dim_v, i32 splits, i32 trans_o) {
  const i64 index = i64{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index >= split_rows * head_dim_v) return;
  const i64 row = index / head_dim_v, column = index % head_dim_v;
  split_lse += row;
  split_o += index;

  // The loads of several splits are under way together.
  constexpr int kTogether = 8;
  f32 peak = -INFINITY, total = 0, sum = 0;
  for (int first = 0; first < splits; first += kTogether) {
    const f32 before = peak;
    f32 logs[kTogether], means[kTogether];
#pragma unroll
    for (int i = 0; i < kTogether; ++i) {
      logs[i] = first + i < splits ? *split_lse : -INFINITY;
      means[i] = first + i < splits ? *split_o : 0.0f;
      split_lse += split_rows;
      split_o += split_rows * head_dim_v;
      peak = fmaxf(peak, logs[i]);
    }
    const f32 shift = shift_for(peak), decay = __expf(before - shift);
    total *= decay;
    sum *= decay;
#pragma unroll
    for (int i = 0; i < kTogether; ++i) {
      const f32 weight = __expf(logs[i] - shift);
      total += weight;
      sum += weight * means[i];
    }
  }
  o[trans_o ? (row / height * head_dim_v + column) * height + row % height : index] =
      cast<Value>(total == 0 ? 0.0f : sum / total);
  if (lse && column == 0) lse[row] = peak + logf(total);
}
