// The schedule for decoding. A block has one query, so each key and value is used once, and is
// loaded straight into registers.
//
// A team of lanes shares a key, eight elements each, and keeps its own softmax until the end.
#pragma once

#include "problem.h"

constexpr int kItems = 8, kTeam = BLOCK_V / kItems;
constexpr int kThreads = WAVES_N * WAVE_SIZE, kTeams = kThreads / kTeam;
constexpr int kOwnKeys = BLOCK_N / kTeams;

struct Shared {
  f32 out[kTeams][BLOCK_V], peak[kTeams], total[kTeams];
};
static_assert(sizeof(Shared) == SHARED_BYTES, "the manifest's SHARED_BYTES is out of step");

template <class Item>
KS_INLINE Pack<Item, kItems> fetch_if(bool inside, const Item* from) {
  Pack<Item, kItems> pack{};
  if (inside) pack = *reinterpret_cast<const Pack<Item, kItems>*>(from);
  return pack;
}

extern "C" __global__ void __launch_bounds__(kThreads)
    attention(ATTENTION_PARAMETERS, const Key* q, const Key* k, const Value* v) {
  extern __shared__ __attribute__((aligned(128))) char memory[];
  Shared& shared = *reinterpret_cast<Shared*>(memory);
  const Place place = OWN_PLACE;
  const int team = threadIdx.x / kTeam, first = threadIdx.x % kTeam * kItems;
  const i64 row = place.matrix * seq_len_q + place.m0;
  q += TRANS_Q ? i64{place.matrix} * head_dim_qk * seq_len_q + place.m0 : row * head_dim_qk;
  k += place.kv_matrix * seq_len_k * head_dim_qk + first;
  v += place.kv_matrix * seq_len_k * head_dim_v + first;

  f32 query[kItems], out[kItems] = {}, peak = -INFINITY, total = 0;
#pragma unroll
  for (int i = 0; i < kItems; ++i)
    query[i] = first < head_dim_qk ? cast<f32>(q[(first + i) * (TRANS_Q ? seq_len_q : 1)]) : 0;

#pragma unroll 1
  for (i64 n0 = place.begin; n0 < place.end; n0 += BLOCK_N) {
    Pack<Key, kItems> keys[kOwnKeys];
    Pack<Value, kItems> values[kOwnKeys];
#pragma unroll
    for (int j = 0; j < kOwnKeys; ++j) {
      const i64 key = n0 + j * kTeams + team;
      keys[j] = fetch_if(key < place.end && first < head_dim_qk, k + key * head_dim_qk);
      values[j] = fetch_if(key < place.end && first < head_dim_v, v + key * head_dim_v);
    }
    f32 scores[kOwnKeys];
    const f32 before = peak;
#pragma unroll
    for (int j = 0; j < kOwnKeys; ++j) {
      const i64 key = n0 + j * kTeams + team;
      f32 score = 0;
#pragma unroll
      for (int i = 0; i < kItems; ++i) score += query[i] * cast<f32>(keys[j].item[i]);
      score = team_total<kTeam>(score) * score_scale;
      if (scale && key < place.end) score *= cast<f32>(scale[row * seq_len_k + key]);
      if (bias && key < place.end) score += cast<f32>(bias[row * seq_len_k + key]);
      scores[j] = key < place.end ? score : -INFINITY;
      peak = fmaxf(peak, scores[j]);
    }
    const f32 shift = shift_for(peak), decay = __expf(before - shift);
    total *= decay;
#pragma unroll
    for (int i = 0; i < kItems; ++i) out[i] *= decay;
#pragma unroll
    for (int j = 0; j < kOwnKeys; ++j) {
      const f32 weight = __expf(scores[j] - shift);
      total += weight;
#pragma unroll
      for (int i = 0; i < kItems; ++i) out[i] += weight * cast<f32>(values[j].item[i]);
    }
  }

#pragma unroll
  for (int i = 0; i < kItems; ++i) shared.out[team][first + i] = out[i];
  if (first == 0) {
    shared.peak[team] = peak;
    shared.total[team] = total;
  }
  __syncthreads();

  for (int column = threadIdx.x; column < head_dim_v; column += kThreads) {
    f32 highest = -INFINITY, all = 0, sum = 0;
    for (int t = 0; t < kTeams; ++t) highest = fmaxf(highest, shared.peak[t]);
    for (int t = 0; t < kTeams; ++t) {
      const f32 weight = __expf(shared.peak[t] - shift_for(highest));
      all += weight * shared.total[t];
      sum += weight * shared.out[t][column];
    }
    const f32 mean = all == 0 ? 0.0f : sum / all;
    const i64 out_row = place.layer * seq_len_q + place.m0;
    if (split_kv > 1) {
      split_o[out_row * head_dim_v + column] = mean;
    } else {
      o[trans_o ? (i64{place.matrix} * head_dim_v + column) * seq_len_q + place.m0
                : row * head_dim_v + column] = cast<Value>(mean);
    }
    f32* const lse_out = split_kv > 1 ? split_lse : lse;
    if (lse_out && column == 0) lse_out[out_row] = highest + logf(all);
  }
}
