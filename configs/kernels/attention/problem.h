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
// With `split_kv` above 1, each split's O and log-sum-exp go to `split_o` and `split_lse`. `lse`,
// `scale`, `bias` and `kv_lengths` may be null.
#define ATTENTION_PARAMETERS                                                                      \
  Value *o, f32 *lse, f32 *split_o, f32 *split_lse, const Value *scale, const Value *bias,        \
      const i32 *kv_lengths, u32 heads_q, u32 heads_kv, i64 height, i64 seq_len_q, i64 seq_len_k, \
      i32 head_dim_qk, i32 head_dim_v, u32 split_kv, i32 trans_o, i32 causal, f32 score_scale
#define PLACE_OF(index)                                                                           \
  Place(index, kv_lengths, heads_q, heads_kv, height, seq_len_q, seq_len_k, head_dim_v, split_kv, \
        causal)

// A tile of O, and its keys. A `layer` is one matrix with one split of the keys, and tiles are
// numbered layer by layer.
struct Place {
  KS_INLINE Place(u32 index, const i32* kv_lengths, u32 heads_q, u32 heads_kv, i64 height,
                  i64 seq_len_q, i64 seq_len_k, i32 head_dim_v, u32 split_kv, bool is_causal)
      : causal(is_causal), period(height > seq_len_q ? seq_len_q : 0) {
    const u32 tile_rows = ceil_div(height, BLOCK_M), tile_columns = ceil_div(head_dim_v, BLOCK_V);
    const u32 tile = index % (tile_rows * tile_columns);
    layer = index / (tile_rows * tile_columns);
    split = layer % split_kv;
    matrix = layer / split_kv;
    const u32 entry = matrix / heads_q, head = matrix % heads_q;
    kv_matrix = i64{entry} * heads_kv + head / (heads_q / heads_kv);
    // Under a causal mask the last queries take longest, so they start first.
    m0 = i64{tile_rows - 1 - tile / tile_columns} * BLOCK_M;
    v0 = tile % tile_columns * BLOCK_V;
    rows = least(height - m0, BLOCK_M);
    columns = head_dim_v - v0;

    // Splits start at whole steps, which keeps the copies aligned. The last ones may be empty.
    length = kv_lengths ? kv_lengths[entry] : seq_len_k;
    const u32 steps = ceil_div(length, BLOCK_N);
    const i64 share = i64{(steps + split_kv - 1) / split_kv} * BLOCK_N;
    begin = split * share;
    split_end = least(begin + share, length);
    diagonal = kv_lengths ? length - seq_len_q : 0;
    end = end_for_query(least(query_in(m0) + rows, seq_len_q) - 1);
  }

  // The end of the keys that this row of the matrix sees in this split.
  KS_INLINE i64 end_for(i64 row) const { return end_for_query(query_in(row)); }

  bool causal;
  u32 period;  // The rows of each head if heads are stacked, and otherwise 0.
  u32 layer, split, matrix;
  i64 kv_matrix, m0, v0, rows, columns, length, begin, end, split_end, diagonal;

 private:
  KS_INLINE i64 query_in(i64 row) const { return causal && period ? u32(row) % period : row; }
  KS_INLINE i64 end_for_query(i64 query) const {
    return causal ? least(split_end, query + diagonal + 1) : split_end;
  }
};

// One thread per element of O. Each split is weighted by its share of the softmax's denominator.
extern "C" __global__ void attention_merge(Value* o, f32* lse, const f32* split_o,
                                           const f32* split_lse, i64 matrices, i64 height,
                                           i32 head_dim_v, i32 split_kv, i32 trans_o) {
  const i64 index = i64{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index >= matrices * height * head_dim_v) return;
  const i64 row = index / head_dim_v, column = index % head_dim_v;
  const i64 matrix = row / height, query = row % height;
  const i64 first_row = matrix * split_kv * height + query;
  split_lse += first_row;
  split_o += first_row * head_dim_v + column;

  // The loads of several splits are under way together.
  constexpr int kTogether = 8;
  f32 peak = -INFINITY, total = 0, sum = 0;
  for (int first = 0; first < split_kv; first += kTogether) {
    const f32 before = peak;
    f32 logs[kTogether], means[kTogether];
#pragma unroll
    for (int i = 0; i < kTogether; ++i) {
      logs[i] = first + i < split_kv ? *split_lse : -INFINITY;
      means[i] = first + i < split_kv ? *split_o : 0.0f;
      split_lse += height;
      split_o += height * head_dim_v;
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
  o[trans_o ? (matrix * head_dim_v + column) * height + query : index] =
      cast<Value>(total == 0 ? 0.0f : sum / total);
  if (lse && column == 0) lse[row] = peak + logf(total);
}
