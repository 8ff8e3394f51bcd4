// The schedule for decoding. A block has so few queries that each lane keeps a part of them all,
// and keys and values are loaded straight into registers.
//
// A team of lanes shares a key, eight elements each, and keeps its own softmax until the end.
#pragma once

#include "problem.h"

constexpr int kItems = 8, kTeam = BLOCK_V / kItems;
constexpr int kThreads = WAVES_N * WAVE_SIZE, kTeams = kThreads / kTeam;
constexpr int kOwnKeys = BLOCK_N / kTeams;

// What the teams have found for one query.
struct Results {
  f32 out[kTeams][BLOCK_V], peak[kTeams], total[kTeams];
};
static_assert(sizeof(Results) * BLOCK_M == SHARED_BYTES,
              "the manifest's SHARED_BYTES is out of step");

template <class Item>
KS_INLINE Pack<Item, kItems> fetch_if(bool inside, const Item* from) {
  Pack<Item, kItems> pack{};
  if (inside) pack = *reinterpret_cast<const Pack<Item, kItems>*>(from);
  return pack;
}

// A lane's part of one query, and of its softmax over the team's keys.
struct Row {
  f32 query[kItems], out[kItems] = {}, peak = -INFINITY, total = 0;
  i64 end;  // Of the keys that it sees.

  KS_INLINE f32 times(const Pack<Key, kItems>& key) const {
    f32 sum = 0;
#pragma unroll
    for (int i = 0; i < kItems; ++i) sum += query[i] * cast<f32>(key.item[i]);
    return team_total<kTeam>(sum);
  }

  // The team's keys are every kTeams-th from `first` on.
  KS_INLINE void add(i64 first, const f32 (&scores)[kOwnKeys],
                     const Pack<Value, kItems> (&values)[kOwnKeys]) {
    const f32 before = peak;
#pragma unroll
    for (int j = 0; j < kOwnKeys; ++j) peak = fmaxf(peak, scores[j]);
    const f32 shift = shift_for(peak), decay = __expf(before - shift);
    total *= decay;
#pragma unroll
    for (int i = 0; i < kItems; ++i) out[i] *= decay;
#pragma unroll
    for (int j = 0; j < kOwnKeys; ++j) {
      const f32 weight = __expf(scores[j] - shift);
      total += weight;
      // A value that only other rows see may be infinite, so a weight of 0 does not hide it.
      if (BLOCK_M > 1 && first + j * kTeams >= end) continue;
#pragma unroll
      for (int i = 0; i < kItems; ++i) out[i] += weight * cast<f32>(values[j].item[i]);
    }
  }
};

extern "C" __global__ void __launch_bounds__(kThreads) attention(ATTENTION_PARAMETERS) {
  extern __shared__ __attribute__((aligned(128))) char memory[];
  Results* const results = reinterpret_cast<Results*>(memory);
  const Problem p = ATTENTION_PROBLEM;
  const Place place(p, blockIdx.x);
  const int team = threadIdx.x / kTeam, first = threadIdx.x % kTeam * kItems;
  const i64 first_row = place.target.matrix * height + place.m0;
  q += place.target.matrix * height * head_dim_qk;
  k += place.kv_matrix * seq_len_k * head_dim_qk + first;
  v += place.kv_matrix * seq_len_k * head_dim_v + first;

  Row rows[BLOCK_M];
#pragma unroll
  for (int r = 0; r < BLOCK_M; ++r) {
    const bool inside = r == 0 || r < place.rows;
    const i64 row = place.m0 + r;
    rows[r].end = BLOCK_M == 1 ? place.end : inside ? place.end_for(row) : 0;
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      const i64 at = TRANS_Q ? (first + i) * height + row : row * head_dim_qk + first + i;
      rows[r].query[i] = inside && first < head_dim_qk ? cast<f32>(q[at]) : 0;
    }
  }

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
#pragma unroll
    for (int r = 0; r < BLOCK_M; ++r) {
      f32 scores[kOwnKeys];
#pragma unroll
      for (int j = 0; j < kOwnKeys; ++j) {
        const i64 key = n0 + j * kTeams + team, at = (first_row + r) * seq_len_k + key;
        const bool visible = key < rows[r].end;
        f32 score = rows[r].times(keys[j]) * score_scale;
        if (ADJUSTS && scale && visible) score *= cast<f32>(scale[at]);
        if (ADJUSTS && bias && visible) score += cast<f32>(bias[at]);
        scores[j] = visible ? score : -INFINITY;
      }
      rows[r].add(n0 + team, scores, values);
    }
  }

#pragma unroll
  for (int r = 0; r < BLOCK_M; ++r) {
#pragma unroll
    for (int i = 0; i < kItems; ++i) results[r].out[team][first + i] = rows[r].out[i];
    if (first == 0) {
      results[r].peak[team] = rows[r].peak;
      results[r].total[team] = rows[r].total;
    }
  }
  __syncthreads();

  for (int i = threadIdx.x; i < BLOCK_M * BLOCK_V; i += kThreads) {
    const int r = i / BLOCK_V, column = i % BLOCK_V;
    if (r >= place.rows || column >= head_dim_v) continue;
    const Results& found = results[r];
    f32 highest = -INFINITY, all = 0, sum = 0;
    for (int t = 0; t < kTeams; ++t) highest = fmaxf(highest, found.peak[t]);
    for (int t = 0; t < kTeams; ++t) {
      const f32 weight = __expf(found.peak[t] - shift_for(highest));
      all += weight * found.total[t];
      sum += weight * found.out[t][column];
    }
    place.target.store(p, place.m0 + r, column, all == 0 ? 0.0f : sum / all);
    if (place.target.takes_lse(p) && column == 0)
      place.target.store_lse(p, place.m0 + r, highest + logf(all));
  }
}
