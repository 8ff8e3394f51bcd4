// The TMA and wgmma schedule for Hopper. One thread issues the loads. Each warpgroup has 64
// queries, keeps their scores and weights in registers, and overlaps each step's softmax with the
// previous step's product with V.
#pragma once

#include <ksweep/bulk_copy.h>

#include "problem.h"

using LayoutQ = PanelLayout<Key, BLOCK_M, STAGE_K, !TRANS_Q>;
using LayoutK = PanelLayout<Key, BLOCK_N, STAGE_K, TRANS_K>;
using LayoutV = PanelLayout<Value, BLOCK_V, BLOCK_N, TRANS_V>;
using ScoreTile = GroupTile<f32, LayoutQ, LayoutK, kGroupRows, BLOCK_N>;
using Scores = ScoreTile::Piece;
using Sums = GroupSums<Value, f32, BLOCK_V>;
using Turn = Ring<STAGES>::Turn;

// Consumers need more than an even share of registers, and only a whole warpgroup can give some up.
constexpr int kGroups = BLOCK_M / kGroupRows, kWaves = 4 * kGroups;
constexpr int kThreads = kGroups * kGroupThreads + (kGroups > 1 ? kGroupThreads : 32);
constexpr int kCopyingRegisters = kGroups == 2 ? 24 : 32,
              kGroupRegisters = kGroups == 2 ? 240 : 160;
constexpr f32 kLog2E = 1.4426950408889634f;

struct Shared {
  char q[LayoutQ::kBytes], k[STAGES][LayoutK::kBytes], v[STAGES][LayoutV::kBytes];
  Ring<STAGES> keys, values;
  PhaseBarrier queries;
};
static_assert(sizeof(Shared) == SHARED_BYTES, "the manifest's SHARED_BYTES is out of step");

KS_INLINE f32 two_to(f32 x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// The online softmax of a lane's two queries, which four lanes share.
struct Softmax {
  f32 factor;  // Converts a score to log2 of its weight.
  f32 peak[2] = {-INFINITY, -INFINITY}, total[2] = {}, decay[2] = {};

  // Turns the scores into weights, and sets the `decay` of the earlier keys' sums.
  KS_INLINE void advance(Scores& scores) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      f32 highest = peak[half];
#pragma unroll
      for (int s = 2 * half; s < Scores::kSums; s += 4)
        highest = fmaxf(highest, fmaxf(scores.item[s], scores.item[s + 1]));
      highest = team_peak<4>(highest);
      const f32 shift = __fmul_rn(shift_for(highest), factor);
      decay[half] = two_to(__fmul_rn(peak[half], factor) - shift);
      peak[half] = highest;
      f32 added = 0;
#pragma unroll
      for (int s = 2 * half; s < Scores::kSums; s += s % 2 ? 3 : 1)
        added += scores.item[s] = two_to(scores.item[s] * factor - shift);
      total[half] = total[half] * decay[half] + added;
    }
  }
};

// Writes one of a lane's two rows. Its elements lie `step` apart.
template <class To>
KS_INLINE void store_row(To* to, i64 step, const Sums& sums, int half, f32 factor, int columns) {
#pragma unroll
  for (int s = 0; s < Sums::kSums; s += 4) {
    const int column = Sums::column(threadIdx.x % 32, s);
    const auto pair =
        cast_pair<To>(sums.item[s + 2 * half] * factor, sums.item[s + 2 * half + 1] * factor);
    if (column >= columns) continue;
    if constexpr (WHOLE_PAIRS) {
      *reinterpret_cast<Pack<To, 2>*>(to + column) = pair;
    } else {
      to[column * step] = pair.item[0];
      if (column + 1 < columns) to[(column + 1) * step] = pair.item[1];
    }
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, 1)
    attention_bulk(ATTENTION_PARAMETERS, const __grid_constant__ TensorMap q,
                   const __grid_constant__ TensorMap k, const __grid_constant__ TensorMap v) {
  extern __shared__ __attribute__((aligned(1024))) char memory[];
  Shared& shared = *reinterpret_cast<Shared*>(memory);
  const u32 wave = uniform_wave(), lane = threadIdx.x % 32;
  if (threadIdx.x == 32 * kWaves) {
    q.prefetch();
    k.prefetch();
    v.prefetch();
    shared.keys.set_up(kWaves);
    shared.values.set_up(kWaves);
    shared.queries.set_up(1);
    publish_barriers();
  }
  const Place place = OWN_PLACE;
  const i32 begin = place.begin, end = place.end;
  __syncthreads();

  if (wave >= kWaves) {
    if constexpr (kGroups > 1)
      asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kCopyingRegisters));
    if (threadIdx.x != 32 * kWaves || begin >= end) return;
    shared.queries.announce(LayoutQ::kBytes);
    copy_stage<LayoutQ>(shared.q, q, place.m0, 0, place.matrix, shared.queries);
    Turn turn;
#pragma unroll 1
    for (i32 n0 = begin; n0 < end; n0 += BLOCK_N, turn.advance()) {
      copy_stage<LayoutK>(shared.k[turn.stage], k, n0, 0, place.kv_matrix,
                          shared.keys.claim(turn, LayoutK::kBytes));
      copy_stage<LayoutV>(shared.v[turn.stage], v, place.v0, n0, place.kv_matrix,
                          shared.values.claim(turn, LayoutV::kBytes));
    }
    return;
  }
  if constexpr (kGroups > 1)
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kGroupRegisters));

  const i32 first_query = place.m0 + wave * 16, query = first_query + lane / 4;
  const i32 unmasked_end = place.end_for(first_query);
  const i32 row_ends[2] = {i32(place.end_for(query)), i32(place.end_for(query + 8))};
  Softmax softmax{ADJUSTS ? kLog2E : score_scale * kLog2E};
  ScoreTile score_tile = {};
  Scores& scores = score_tile.pieces[0];
  Sums sums = {};
  u32 weights[Scores::kSums / 2];
  Turn key_turn, value_turn;

  const auto start_scores = [&] {
    shared.keys.await(key_turn);
    score_tile.start(shared.q, shared.k[key_turn.stage], wave / 4 * kGroupRows, false);
  };
  const auto weigh = [&](i32 n0) {
    scores.pin();
    shared.keys.release(key_turn.stage);
    key_turn.advance();
    if (ADJUSTS || n0 + BLOCK_N > unmasked_end) {
#pragma unroll
      for (int s = 0; s < Scores::kSums; ++s) {
        const i32 key = n0 + Scores::column(lane, s), half = s / 2 % 2;
        f32& score = scores.item[s];
        if (ADJUSTS && key < row_ends[half] && query + 8 * half < seq_len_q) {
          const i64 at = (place.matrix * seq_len_q + query + 8 * half) * seq_len_k + key;
          score *= scale ? score_scale * cast<f32>(scale[at]) : score_scale;
          if (bias) score += cast<f32>(bias[at]);
        }
        score = key < row_ends[half] ? score : -INFINITY;
      }
    }
    softmax.advance(scores);
  };
  const auto pack_weights = [&] {
#pragma unroll
    for (int i = 0; i < Scores::kSums / 2; ++i)
      weights[i] = bit_cast<u32>(cast_pair<Value>(scores.item[2 * i], scores.item[2 * i + 1]));
  };
  const auto start_sums = [&] {
    shared.values.await(value_turn);
    const u64 values = LayoutV::describe(shared.v[value_turn.stage], 0);
    sums.pin();
    begin_products();
#pragma unroll
    for (int key = 0; key < BLOCK_N; key += Sums::kStep)
      sums.multiply<LayoutV>(weights + key / 4, values + LayoutV::along_k(key), true);
    commit_products();
  };

  if (begin < end) {
    shared.queries.await(0);
    start_scores();
    await_products<0>();
    weigh(begin);
    pack_weights();
#pragma unroll 1
    for (i32 n0 = begin + BLOCK_N; n0 < end; n0 += BLOCK_N) {
      start_scores();
      start_sums();
      await_products<1>();
      weigh(n0);
      // This wait returns at once, but its loop keeps the compiler from hoisting the wgmma wait
      // above the softmax.
      scores.pin();
      shared.values.await(value_turn);
      await_products<0>();
      sums.pin();
      scores.pin();
      shared.values.release(value_turn.stage);
      value_turn.advance();
      pack_weights();
#pragma unroll
      for (int s = 0; s < Sums::kSums; ++s) sums.item[s] *= softmax.decay[s / 2 % 2];
    }
    start_sums();
    await_products<0>();
    sums.pin();
  }

#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const f32 total = team_total<4>(softmax.total[half]);
    const f32 factor = total == 0 ? 0.0f : 1 / total;
    const i64 own = query + 8 * half, row = place.layer * seq_len_q + own;
    if (own >= seq_len_q) continue;
    if (split_kv > 1) {
      store_row(split_o + row * head_dim_v + place.v0, 1, sums, half, factor, place.columns);
    } else {
      const i64 at = trans_o ? (i64{place.matrix} * head_dim_v + place.v0) * seq_len_q + own
                             : row * head_dim_v + place.v0;
      store_row(o + at, trans_o ? seq_len_q : 1, sums, half, factor, place.columns);
    }
    f32* const lse_out = split_kv > 1 ? split_lse : lse;
    if (lse_out && place.v0 == 0 && lane % 4 == 0)
      lse_out[row] = softmax.peak[half] * (ADJUSTS ? 1 : score_scale) + logf(total);
  }
}
