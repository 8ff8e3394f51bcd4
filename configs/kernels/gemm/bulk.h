// The schedule for Hopper's copy engine. The block's last wave only starts copies, and groups of
// four waves only multiply. Unless k is split, a block takes tile after tile, so the copies for the
// next are under way while it stores the last.
#pragma once

#include <ksweep/bulk_copy.h>

#include "problem.h"

using LayoutA = PanelLayout<In, BLOCK_M, BLOCK_K, !TRANS_A>;
using LayoutB = PanelLayout<In, BLOCK_N, BLOCK_K, TRANS_B>;
constexpr int kRows = 4 * WAVE_M, kWaves = BLOCK_M / WAVE_M;
using Tile = GroupTile<Sum, LayoutA, LayoutB, kRows, BLOCK_N>;
using Piece = Tile::Piece;

// The blocks of a cluster that does not split k lie one above the other, and share their B.
constexpr int kPair = CLUSTER && SPLIT_K == 1 ? 2 : 1;
using Stages = Ring<STAGES, kPair>;
constexpr int kStageBytes = LayoutA::kBytes + LayoutB::kBytes;

// A wave's results leave through two boxes in turn, of its 16 rows by 128 bytes.
constexpr int kBoxColumns = 128 / sizeof(Out), kBoxBytes = 16 * 128;
constexpr int kRingAt = SPLIT_K == 1 ? STAGES * kStageBytes + kWaves * 2 * kBoxBytes
                        : STAGES * kStageBytes > kSplitBytes ? STAGES* kStageBytes
                                                             : kSplitBytes;
static_assert(kRingAt + sizeof(Stages) == SHARED_BYTES,
              "the manifest's SHARED_BYTES is out of step");

// Calls `visit(matrix, m0, n0)` for each of the block's tiles.
template <class Visit>
KS_INLINE void for_own_tiles(u32 batch, i64 m, i64 n, Visit visit) {
  const u32 tile_rows = ceil_div(m, kPair * BLOCK_M), tile_columns = ceil_div(n, BLOCK_N);
#pragma unroll 1
  for (u32 number = blockIdx.x / kPair; number < batch * tile_rows * tile_columns;
       number += gridDim.x / kPair) {
    const Corner corner(number, tile_rows, tile_columns);
    visit(corner.matrix, (corner.row * kPair + blockIdx.x % kPair) * BLOCK_M,
          corner.column * BLOCK_N);
  }
}

// Writes a wave's 16 rows of a piece, whose first element is at (`m0`, `n0`).
KS_INLINE void store_piece(const Piece& piece, const Result& result, const TensorMap& map,
                           u32 matrix, u32 m0, u32 n0, char* boxes, u32& turn) {
  const u32 lane = threadIdx.x % 32;
#pragma unroll
  for (int first = 0; first < BLOCK_N; first += kBoxColumns) {
    char* const box = boxes + (turn ^= kBoxBytes);
    if (lane == 0) await_boxes<1>();
    __syncwarp();
#pragma unroll
    for (int s = 0; s < kBoxColumns / 2; s += 2) {
      const u32 row = Piece::row(lane, s), in_box = Piece::column(lane, s);
      Sum pair[2];
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        // What lies past the edge is not stored, but must not be read either.
        const u32 column = min(n0 + first + in_box + i, u32(result.n - 1));
        pair[i] = result.alpha * piece.item[first / 2 + s + i];
        if constexpr (READS_C) {
          const u32 inside = min(m0 + row, u32(result.m - 1));
          pair[i] += result.beta * cast<Sum>(*result.at(matrix, inside, column));
        }
        pair[i] = result.activated(pair[i], column);
      }
      *reinterpret_cast<Pack<Out, 2>*>(box + row * 128 + (in_box * sizeof(Out) ^ row % 8 * 16)) =
          cast_pair<Out>(pair[0], pair[1]);
    }
    publish_shared();
    __syncwarp();
    if (lane == 0) store_box(map, box, n0 + first, m0, matrix);
  }
}

// `step_a` and `step_b` are 0 for an operand that the whole batch shares, and else 1.
extern "C" __global__ void __launch_bounds__(32 * (kWaves + 1), BLOCKS_PER_UNIT) CLUSTER_DIMS
    gemm_bulk(RESULT_PARAMETERS, const __grid_constant__ TensorMap a,
              const __grid_constant__ TensorMap b, const __grid_constant__ TensorMap boxes_of_c,
              u32 batch, i64 k, u32 step_a, u32 step_b) {
  extern __shared__ __attribute__((aligned(1024))) char shared[];
  Stages& ring = *reinterpret_cast<Stages*>(shared + kRingAt);
  const u32 wave = uniform_wave(), lane = threadIdx.x % 32;
  const bool copies = wave == kWaves && lane == 0;
  if (copies) {
    a.prefetch();
    b.prefetch();
    if constexpr (SPLIT_K == 1) boxes_of_c.prefetch();
    ring.set_up(kWaves);
    publish_barriers();
  }
  if constexpr (kPair > 1) {
    meet_cluster();
  } else {
    __syncthreads();
  }

  const Result result = RESULT;
  const Split split(k);
  const i32 k0 = split.k0, steps = ceil_div(split.depth, BLOCK_K);
  const u32 first_row = wave / 4 * kRows, own_row = first_row + wave % 4 * 16;
  Stages::Turn turn;
  Tile tile = {};
  if (wave == kWaves) {
    for_own_tiles(copies ? batch : 0, m, n, [&](u32 matrix, u32 m0, u32 n0) {
#pragma unroll 1
      for (i32 step = 0; step < steps; ++step, turn.advance()) {
        char* const stage = shared + turn.stage * kStageBytes;
        PhaseBarrier& done = ring.claim(turn, kStageBytes);
        const i32 at = k0 + step * BLOCK_K;
        copy_stage<LayoutB, kPair>(stage + LayoutA::kBytes, b, n0, at, matrix * step_b, done);
        copy_stage<LayoutA>(stage, a, m0, at, matrix * step_a, done);
      }
    });
  } else {
    u32 box = 0;
    for_own_tiles(batch, m, n, [&](u32 matrix, u32 m0, u32 n0) {
      u32 last = 0;
#pragma unroll 1
      for (i32 step = 0; step < steps; ++step, turn.advance()) {
        const char* const stage = shared + turn.stage * kStageBytes;
        ring.await(turn);
        tile.start(stage, stage + LayoutA::kBytes, first_row, step > 0);
        await_products<1>();
        if (step > 0) ring.release(last);
        last = turn.stage;
      }
      await_products<0>();
      tile.pin();
      if constexpr (SPLIT_K == 1) {
        ring.release(last);
#pragma unroll
        for (int i = 0; i < Tile::kPieces; ++i) {
          store_piece(tile.pieces[i], result, boxes_of_c, matrix, m0 + own_row + i * kGroupRows, n0,
                      shared + STAGES * kStageBytes + wave * 2 * kBoxBytes, box);
        }
      }
    });
    if (SPLIT_K == 1 && lane == 0) await_boxes<0>();
  }
  __syncwarp();
  if constexpr (kPair > 1) meet_cluster();

#if SPLIT_K > 1
  __syncthreads();  // The stages are free.
  const Corner corner(blockIdx.x, ceil_div(m, BLOCK_M), ceil_div(n, BLOCK_N));
  const auto drain = [&](auto store) {
    if (wave == kWaves) return;
#pragma unroll
    for (int i = 0; i < Tile::kPieces; ++i) {
#pragma unroll
      for (int s = 0; s < Piece::kSums; s += 2) {
        store(own_row + i * kGroupRows + Piece::row(lane, s), Piece::column(lane, s),
              Pack<Sum, 2>{tile.pieces[i].item[s], tile.pieces[i].item[s + 1]});
      }
    }
  };
  result.store_tile(corner.matrix, corner.row * BLOCK_M, corner.column * BLOCK_N, shared, drain);
#endif
}
