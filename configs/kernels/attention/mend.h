// Under a causal mask, a matrix instruction multiplies the values that a query does not see by
// weights of zero. If such a value is an infinity or a NaN, the result is a NaN that the query
// should not have. Neither operand can be masked to prevent that, since other queries of the tile
// do see the value. So a wave that has stored NaNs computes them again, from the visible keys only.
#pragma once

#include "problem.h"

KS_INLINE bool is_nan(f32 value) { return value != value; }

// The whole wave must take part in these two.
KS_INLINE bool in_any_lane(bool holds) { return team_peak<WAVE_SIZE>(holds) > 0; }
KS_INLINE f32 from_lane(f32 value, int lane) {
#ifdef __CUDA_ARCH__
  return __shfl_sync(~0u, value, lane);
#else
  return __shfl(value, lane);
#endif
}

KS_INLINE f32 score_of(const Problem& p, const Place& place, i64 row, i64 key) {
  const i64 depth = p.head_dim_qk, matrix = place.target.matrix;
  const Key* const q = p.q + matrix * p.height * depth + (TRANS_Q ? row : row * depth);
  const Key* const k = p.k + place.kv_matrix * p.seq_len_k * depth + (TRANS_K ? key * depth : key);
  f32 score = 0;
#pragma unroll 1
  for (i64 i = 0; i < depth; ++i)
    score += cast<f32>(q[TRANS_Q ? i * p.height : i]) * cast<f32>(k[TRANS_K ? i : i * p.seq_len_k]);
  const i64 at = (matrix * p.height + row) * p.seq_len_k + key;
  score *= p.score_scale;
  if (p.scale) score *= cast<f32>(p.scale[at]);
  return p.bias ? score + cast<f32>(p.bias[at]) : score;
}

// One element of O for each lane that `wants` it, all in one row. Each lane scores one key of a
// step. The wave stops once all its elements have proved to be true NaNs.
KS_INLINE f32 plain_mean(const Problem& p, const Place& place, i64 row, i64 column, bool wants) {
  const Value* const v = p.v + place.kv_matrix * p.seq_len_k * p.head_dim_v +
                         (TRANS_V ? column * p.seq_len_k : column);
  const i64 end = place.end_for(row);
  f32 peak = -INFINITY, total = 0, sum = 0;
#pragma unroll 1
  for (i64 n0 = place.begin; n0 < end && in_any_lane(wants && !is_nan(sum)); n0 += WAVE_SIZE) {
    const i64 key = n0 + threadIdx.x % WAVE_SIZE;
    const f32 score = key < end ? score_of(p, place, row, key) : -INFINITY, before = peak;
    peak = fmaxf(peak, team_peak<WAVE_SIZE>(score));
    const f32 decay = __expf(before - shift_for(peak)), own = __expf(score - shift_for(peak));
    total *= decay;
    sum *= decay;
#pragma unroll 1
    for (int j = 0; j < least(end - n0, WAVE_SIZE); ++j) {
      const f32 weight = from_lane(own, j);
      total += weight;
      if (wants) sum += weight * cast<f32>(v[(n0 + j) * (TRANS_V ? 1 : p.head_dim_v)]);
    }
  }
  return total == 0 ? 0.0f : __fdividef(sum, total);
}

// By a whole wave, for `Rows` by `Columns` elements of the tile, whose stores it must see.
template <int Rows, int Columns>
KS_INLINE void mend(const Problem& p, const Place& place, int first_row, int first_column) {
#pragma unroll 1
  for (int r = first_row; r < least(first_row + Rows, place.rows); ++r) {
#pragma unroll 1
    for (int c = threadIdx.x % WAVE_SIZE; c < ceil_div(Columns, WAVE_SIZE) * WAVE_SIZE;
         c += WAVE_SIZE) {
      const i64 row = place.m0 + r, column = place.v0 + first_column + c;
      const bool spoilt =
          c < Columns && column < p.head_dim_v && is_nan(place.target.load(p, row, column));
      const f32 mean = plain_mean(p, place, row, column, spoilt);
      if (spoilt) place.target.store(p, row, column, mean);
    }
  }
}
