// The TMA schedule for Hopper. Without split-K, blocks are persistent.
#pragma once

#include <ksweep/bulk_product.h>

#include <ksweep/gemm_parts.h>

// Without split-K, a cluster's two blocks take vertically adjacent tiles, and share B.
constexpr int kPair = CLUSTER && SPLIT_K == 1 ? 2 : 1;
using Product = BulkProduct<In, Sum, Shape, !TRANS_A, TRANS_B, kPair>;

// Each warp double-buffers its TMA stores.
constexpr int kBoxBytes = Box<Out>::kBytes;
constexpr int kBarriersAt = SPLIT_K == 1 ? Product::kSharedBytes + Product::kWaves * 2 * kBoxBytes
                            : Product::kSharedBytes > kSplitBytes ? Product::kSharedBytes
                                                                  : kSplitBytes;
static_assert(kBarriersAt + sizeof(Product::Barriers) == SHARED_BYTES,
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

// Writes a box to rows that TMA cannot address. The lanes take neighbouring elements of a row.
KS_INLINE void store_by_lanes(const char* box, const Result& result, u32 matrix, u32 m0, u32 n0) {
  const u32 lane = threadIdx.x % 32;
  const i32 rows = least(result.m - m0, 16), columns = least(result.n - n0, Box<Out>::kColumns);
  Out* to = result.at(matrix, m0, n0 + lane);
#pragma unroll 4
  for (i32 row = 0; row < rows; ++row, to += result.ldc) {
#pragma unroll
    for (i32 first = 0; first < Box<Out>::kColumns; first += 32) {
      if (first + i32(lane) < columns)
        to[first] = *reinterpret_cast<const Out*>(box + Box<Out>::offset(row, first + lane));
    }
  }
}

// Writes a warp's 16 rows of a piece, starting at (`m0`, `n0`).
KS_INLINE void store_piece(const Product::Piece& piece, const Result& result, const TensorMap& map,
                           u32 matrix, u32 m0, u32 n0, char* boxes, u32& turn) {
  const u32 lane = threadIdx.x % 32;
#pragma unroll
  for (int first = 0; first < BLOCK_N; first += Box<Out>::kColumns) {
    char* const box = boxes + (turn ^= kBoxBytes);
    if (lane == 0) await_boxes<1>();
    __syncwarp();
    Box<Out>::fill(box, piece, first, [&](Sum sum, u32 tile_row, u32 tile_column) {
      // TMA clips the store, but reads must stay in bounds too.
      const u32 row = min(m0 + tile_row, u32(result.m - 1));
      const u32 column = min(n0 + tile_column, u32(result.n - 1));
      sum *= result.alpha;
      if constexpr (READS_C) sum += result.beta * cast<Sum>(*result.at(matrix, row, column));
      return result.activated(sum, column);
    });
    if constexpr (!UNALIGNED_C) publish_shared();
    __syncwarp();
    if constexpr (UNALIGNED_C) {
      store_by_lanes(box, result, matrix, m0, n0 + first);
    } else if (lane == 0) {
      store_box(map, box, n0 + first, m0, matrix);
    }
  }
}

// `step_a` and `step_b` are 0 for an operand that the whole batch shares, and else 1.
extern "C" __global__ void __launch_bounds__(Product::kThreads, BLOCKS_PER_UNIT) CLUSTER_DIMS
    gemm_bulk(RESULT_PARAMETERS, const __grid_constant__ TensorMap a,
              const __grid_constant__ TensorMap b, const __grid_constant__ TensorMap boxes_of_c,
              u32 batch, i64 k, u32 step_a, u32 step_b) {
  extern __shared__ __attribute__((aligned(1024))) char shared[];
  Product product(shared, shared + kBarriersAt, a, b, boxes_of_c);

  const Result result = RESULT;
  const Split split(k);
  const i32 k0 = split.k0, steps = ceil_div(split.depth, BLOCK_K);
  if (!product.multiplies()) {
    for_own_tiles(product.copies() ? batch : 0, m, n, [&](u32 matrix, u32 m0, u32 n0) {
#pragma unroll 1
      for (i32 step = 0; step < steps; ++step) {
        product.fill([&](char* stage_a, char* stage_b, PhaseBarrier& done) {
          const i32 at = k0 + step * BLOCK_K;
          copy_stage<Product::LayoutB, kPair>(stage_b, b, n0, at, matrix * step_b, done);
          copy_stage<Product::LayoutA>(stage_a, a, m0, at, matrix * step_a, done);
        });
      }
    });
  } else {
    char* const boxes = shared + Product::kSharedBytes + product.wave() * 2 * kBoxBytes;
    u32 turn = 0;
    for_own_tiles(batch, m, n, [&](u32 matrix, u32 m0, u32 n0) {
      product.multiply(steps);
      if constexpr (SPLIT_K == 1) {
        product.for_pieces([&](const Product::Piece& piece, u32 row) {
          store_piece(piece, result, boxes_of_c, matrix, m0 + row, n0, boxes, turn);
        });
      }
    });
    if (SPLIT_K == 1 && threadIdx.x % 32 == 0) await_boxes<0>();
  }
  product.finish();

#if SPLIT_K > 1
  __syncthreads();  // The stages are free.
  const Corner corner(blockIdx.x, ceil_div(m, BLOCK_M), ceil_div(n, BLOCK_N));
  result.store_tile(corner.matrix, corner.row * BLOCK_M, corner.column * BLOCK_N, shared,
                    [&](auto store) { product.drain(store); });
#endif
}
