// The TMA and wgmma schedule for Hopper. A few threads only issue loads. Each warpgroup has 64
// queries, keeps their scores and weights in registers, and does its softmax while the tensor
// cores work for the others.
//
// A block of several warpgroups has its SM to itself. So it takes one tile after another, and the
// loads for the next are under way while the last is stored. With a PAIR of 2, two neighbouring
// blocks always need the same K and V, and each loads half for both.
#pragma once

#include <ksweep/bulk_copy.h>

#include "group_softmax.h"
#include "mend.h"
#include "tile_order.h"

using LayoutQ = PanelLayout<Key, BLOCK_M, STAGE_K, !TRANS_Q>;
using LayoutK = PanelLayout<Key, BLOCK_N, STAGE_K, TRANS_K>;
using LayoutV = PanelLayout<Value, BLOCK_V, BLOCK_N, TRANS_V>;
using ScoreTile = GroupTile<f32, LayoutQ, LayoutK, kGroupRows, BLOCK_N>;
using Stages = Ring<STAGES, PAIR>;

// Consumers need more than an even share of registers, and only a whole warpgroup can give some up.
constexpr int kGroups = BLOCK_M / kGroupRows, kWaves = 4 * kGroups, kLoaders = kGroups > 1 ? 3 : 1;
constexpr int kThreads = kGroups * kGroupThreads + (kGroups > 1 ? kGroupThreads : 32);
constexpr int kCopyingRegisters = kGroups == 2 ? 24 : 32,
              kGroupRegisters = kGroups == 2 ? 240 : 160;

// Q stays in registers if there is room, which saves reading it from shared memory in every step.
constexpr int kQueryRegisters = STAGE_K / 4;
constexpr bool kHoldsQueries =
    kGroups > 1 && !TRANS_Q && !ADJUSTS &&
    Scores::kSums * 3 / 2 + Sums::kSums + kQueryRegisters <= kGroupRegisters - 48;

// Blocks of one warpgroup share an SM, unless the compiler takes more registers than they need.
constexpr int kHeldRegisters = Scores::kSums * 3 / 2 + Sums::kSums;
constexpr int kBlocksPerUnit = kGroups > 1 || kHeldRegisters > 128 ? 1
                               : kHeldRegisters > 88               ? 2
                                                                   : 3;

struct Shared {
  char q[LayoutQ::kBytes], k[STAGES][LayoutK::kBytes], v[STAGES][LayoutV::kBytes];
  Stages keys, values;
  // `place` and `last` are handed over together with `q`.
  Ring<1> queries;
  Place place;
  bool last;
};
static_assert(sizeof(Shared) == SHARED_BYTES, "the manifest's SHARED_BYTES is out of step");

// The warpgroups start their products in turn, so that the tensor cores work for one while the
// others are at their softmax. Barrier 0 is the whole block's.
KS_INLINE void await_turn(u32 group) {
  if constexpr (kGroups > 1) sync_some<2 * kGroupThreads>(1 + group);
}
KS_INLINE void pass_turn(u32 group) {
  const u32 next = group + 1 == kGroups ? 0 : group + 1;
  if constexpr (kGroups > 1) pass_some<2 * kGroupThreads>(1 + next);
}

// The same in every lane, and known to the compiler as such.
KS_INLINE i32 uniform(i32 value) { return __shfl_sync(~0u, value, 0); }

KS_INLINE TileOrder own_tiles(const Problem& p) {
  return TileOrder(p.whole_tiles + p.splits * p.split_tiles,
                   ceil_div(p.height, BLOCK_M) * ceil_div(p.head_dim_v, BLOCK_V),
                   kGroups > 1 && p.causal);
}

// Issues the loads of the block's tiles. If there are several loaders, one each takes Q, K and V,
// so that none waits for another's stage.
KS_INLINE void load_tiles(u32 loader, Shared& shared, const Problem& p, const TensorMap& q,
                          const TensorMap& k, const TensorMap& v) {
  TileOrder order = own_tiles(p);
  const auto loads = [&](u32 tensor) { return kLoaders == 1 || loader == tensor; };
  Ring<1>::Turn query_turn;
  Stages::Turn turn;
#pragma unroll 1
  for (u32 tile = order.next(); tile != TileOrder::kNone; query_turn.advance()) {
    const Place place(p, tile);
    tile = kGroups > 1 ? order.next() : TileOrder::kNone;
    if (loads(0)) {
      shared.queries.await_free(query_turn);
      shared.place = place;
      shared.last = tile == TileOrder::kNone;
      copy_stage<LayoutQ>(shared.q, q, place.m0, 0, place.target.matrix,
                          shared.queries.claim(query_turn, LayoutQ::kBytes));
    }
    i32 n0 = place.begin;
#pragma unroll 1
    do {
      if (loads(1)) {
        copy_stage<LayoutK, PAIR>(shared.k[turn.stage], k, n0, 0, place.kv_matrix,
                                  shared.keys.claim(turn, LayoutK::kBytes));
      }
      if (loads(2)) {
        copy_stage<LayoutV, PAIR>(shared.v[turn.stage], v, place.v0, n0, place.kv_matrix,
                                  shared.values.claim(turn, LayoutV::kBytes));
      }
      turn.advance();
    } while ((n0 += BLOCK_N) < i32(place.end));
  }
  if (PAIR > 1 && loads(1)) shared.keys.await_readers(turn);
  if (PAIR > 1 && loads(2)) shared.values.await_readers(turn);
}

// What a lane needs of a tile's place. Its two rows are `row` and the eighth after it. A tile
// without keys has one step, in which all are masked.
struct Work {
  KS_INLINE Work(const Place& place, bool is_last, u32 row_in_tile)
      : target(place.target),
        row(place.m0 + row_in_tile),
        v0(place.v0),
        begin(uniform(place.begin)),
        end(uniform(place.end)),
        row_ends{i32(place.end_for(row)), i32(place.end_for(row + 8))},
        unmasked_end(__reduce_min_sync(~0u, min(row_ends[0], row_ends[1]))),
        last(kGroups == 1 || uniform(is_last)) {}

  Target target;
  i32 row, v0, begin, end, row_ends[2];
  i32 unmasked_end;  // All the wave's rows see the keys before it.
  bool last;
};

// A warpgroup's two products. Each `start` is one batch, which runs in the background. The caller
// waits for it before the matching `finish`, which frees its stage.
class Products {
 public:
  KS_INLINE Products(Shared& shared, u32 wave) : shared_(shared), wave_(wave) {}

  KS_INLINE Scores& scores() { return score_tile_.pieces[0]; }
  KS_INLINE Weights& weights() { return weights_; }

  // Waits for the next tile's Q.
  KS_INLINE Work take_tile() {
    shared_.queries.await(query_turn_);
    query_turn_.advance();
    const u32 lane = threadIdx.x % 32;
    if constexpr (kHoldsQueries) {
#pragma unroll
      for (int i = 0; i < kQueryRegisters; ++i) {
        queries_[i] = *reinterpret_cast<const u32*>(
            shared_.q + LayoutQ::offset(wave_ * 16 + Scores::row(lane, 2 * i),
                                        Scores::column(lane, 2 * i) * sizeof(Key)));
      }
    }
    return Work(shared_.place, shared_.last, wave_ * 16 + lane / 4);
  }

  KS_INLINE void start_scores() {
    shared_.keys.await(key_turn_);
    const char* const stage = shared_.k[key_turn_.stage];
    if constexpr (kHoldsQueries) {
      start<LayoutK, STAGE_K>(scores(), queries_, stage, false);
    } else {
      score_tile_.start(shared_.q, stage, wave_ / 4 * kGroupRows, false);
    }
  }

  KS_INLINE void finish_scores(bool frees_queries) {
    scores().pin();
    shared_.keys.release(key_turn_.stage);
    key_turn_.advance();
    if (frees_queries) shared_.queries.release(0);
  }

  KS_INLINE void start_sums(Sums& sums) {
    shared_.values.await(value_turn_);
    start<LayoutV, BLOCK_N>(sums, weights_, shared_.v[value_turn_.stage], true);
  }

  KS_INLINE void finish_sums(Sums& sums) {
    sums.pin();
    shared_.values.release(value_turn_.stage);
    value_turn_.advance();
  }

 private:
  template <class Layout, int Depth, class Piece>
  static KS_INLINE void start(Piece& piece, const u32* a, const char* stage, bool adds) {
    const u64 b = Layout::describe(stage, 0);
    piece.pin();
    begin_products();
#pragma unroll
    for (int k = 0; k < Depth; k += Piece::kStep)
      piece.template multiply<Layout>(a + k / 4, b + Layout::along_k(k), adds || k > 0);
    commit_products();
  }

  Shared& shared_;
  u32 wave_;
  Ring<1>::Turn query_turn_;
  Stages::Turn key_turn_, value_turn_;
  ScoreTile score_tile_ = {};
  u32 queries_[kQueryRegisters];
  Weights weights_;
};

#if PAIR > 1
#define CLUSTER_DIMS __cluster_dims__(PAIR, 1, 1)
#else
#define CLUSTER_DIMS
#endif

extern "C" __global__ void CLUSTER_DIMS __launch_bounds__(kThreads, kBlocksPerUnit)
    attention_bulk(ATTENTION_PARAMETERS, const __grid_constant__ TensorMap panels_of_q,
                   const __grid_constant__ TensorMap panels_of_k,
                   const __grid_constant__ TensorMap panels_of_v) {
  extern __shared__ __attribute__((aligned(1024))) char memory[];
  Shared& shared = *reinterpret_cast<Shared*>(memory);
  kv_lengths = nullptr;  // This schedule has no KV cache, and the compiler should know.
  const Problem p = ATTENTION_PROBLEM;
  const u32 wave = uniform_wave(), group = wave / 4, lane = threadIdx.x % 32;
  if (threadIdx.x == 32 * kWaves) {
    panels_of_q.prefetch();
    panels_of_k.prefetch();
    panels_of_v.prefetch();
    shared.keys.set_up(kWaves);
    shared.values.set_up(kWaves);
    shared.queries.set_up(kWaves);
    publish_barriers();
  }
  if constexpr (PAIR > 1) {
    meet_cluster();
  } else {
    __syncthreads();
  }

  if (wave >= kWaves) {
    if constexpr (kGroups > 1) lower_registers<kCopyingRegisters>();
    if (lane != 0 || wave >= kWaves + kLoaders) return;
    load_tiles(wave - kWaves, shared, p, panels_of_q, panels_of_k, panels_of_v);
    return;
  }
  if constexpr (kGroups > 1) raise_registers<kGroupRegisters>();
  if (group == kGroups - 1) pass_turn(group);

  Products products(shared, wave);
  Scores& scores = products.scores();
  Work work = products.take_tile();
  // Applies the scale and the bias, and hides the keys that a row does not see.
  const auto mask = [&](i32 n0) {
    if (!ADJUSTS && n0 + BLOCK_N <= work.unmasked_end) return;
    const i32 first = n0 + Scores::column(lane, 0);
    const auto is_visible = [&](int s) {
      return Scores::column(0, s) < work.row_ends[s / 2 % 2] - first;
    };
    if constexpr (ADJUSTS) {
#pragma unroll
      for (int s = 0; s < Scores::kSums; ++s) {
        const i32 row = work.row + Scores::row(0, s);
        if (!is_visible(s) || row >= height) continue;
        const i64 at =
            (work.target.matrix * height + row) * seq_len_k + first + Scores::column(0, s);
        scores.item[s] *= scale ? score_scale * cast<f32>(scale[at]) : score_scale;
        if (bias) scores.item[s] += cast<f32>(bias[at]);
      }
    }
#pragma unroll
    for (int s = 0; s < Scores::kSums; ++s)
      scores.item[s] = is_visible(s) ? scores.item[s] : -INFINITY;
  };
  bool spoilt = false;
  const auto store = [&](const Work& done, const Softmax& softmax, const Sums& sums) {
    if (PAIR == 1 && causal) spoilt |= has_non_finite(sums);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const f32 total = softmax.total(half), factor = total == 0 ? 0.0f : __fdividef(1, total);
      const i64 row = done.row + 8 * half;
      const i32 v0 = done.v0, columns = row < height ? head_dim_v - v0 : 0;
      if (done.target.is_split()) {
        store_row(done.target.in_split_o(p, row, v0), 1, sums, half, factor, columns);
      } else {
        store_row(done.target.in_o(p, row, v0), trans_o ? height : 1, sums, half, factor, columns);
      }
      if (done.target.takes_lse(p) && row < height && v0 == 0 && lane % 4 == 0)
        done.target.store_lse(p, row, softmax.base(half) + logf(total));
    }
  };

  // Each round is one tile, and starts with the scores of its first step.
  products.start_scores();
  await_products<0>();
#pragma unroll 1
  while (true) {
    Sums sums = {};
    products.finish_scores(kHoldsQueries || work.begin + BLOCK_N >= work.end);
    mask(work.begin);
    Softmax softmax(ADJUSTS ? 1 : score_scale, scores, products.weights());
#pragma unroll 1
    for (i32 n0 = work.begin + BLOCK_N; n0 < work.end; n0 += BLOCK_N) {
      await_turn(group);
      products.start_scores();
      products.start_sums(sums);
      pass_turn(group);
      await_products<1>();
      products.finish_scores(!kHoldsQueries && n0 + BLOCK_N >= work.end);
      mask(n0);
      await_products<0>();
      products.finish_sums(sums);
      softmax.advance(scores, products.weights(), sums);
    }

    // With Q in registers, the next tile's Q is here by now, and its first product can overlap this
    // tile's stores.
    const Work done = work;
    if (kHoldsQueries && !done.last) {
      work = products.take_tile();
      products.start_sums(sums);
      products.start_scores();
      await_products<1>();
      products.finish_sums(sums);
      store(done, softmax, sums);
      await_products<0>();
      continue;
    }
    products.start_sums(sums);
    await_products<0>();
    products.finish_sums(sums);
    store(done, softmax, sums);
    if (kHoldsQueries || done.last) break;
    work = products.take_tile();
    products.start_scores();
    await_products<0>();
  }

  if (!__any_sync(~0u, spoilt)) return;
  __syncwarp();
  TileOrder order = own_tiles(p);
#pragma unroll 1
  for (u32 tile = order.next(); tile != TileOrder::kNone; tile = order.next())
    mend<16, BLOCK_V>(p, Place(p, tile), 16 * wave, 0);
}
