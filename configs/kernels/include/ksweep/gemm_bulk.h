// The TMA schedules of `gemm` and `scaled_gemm`, for Hopper. Without split-K, blocks are
// persistent.
#pragma once

#include "gemm_bulk_loads.h"
#include "gemm_bulk_splits.h"
#include "gemm_bulk_stores.h"

#if SPLIT_K > 1
constexpr int kSpareAt = SplitStorer::kSharedBytes;
#else
constexpr int kSpareAt = Product::kSharedBytes + Storer::kSharedBytes;
#endif
constexpr int kBarriersAt = kSpareAt + Loader::kSpareBytes;
static_assert(kBarriersAt + sizeof(Product::Barriers) == SHARED_BYTES,
              "the manifest's SHARED_BYTES is out of step");

// Three groups start with 168 registers for each thread. The one that copies can give most of them
// to the two that multiply.
constexpr int kCopyingRegisters = kShifts ? 88 : 40;
constexpr int kMultiplyingRegisters = (3 * 168 - kCopyingRegisters) / 2;

extern "C" __global__ void __launch_bounds__(Product::kThreads, BLOCKS_PER_UNIT) CLUSTER_DIMS
    gemm_bulk(RESULT_PARAMETERS, const A_TYPE* a, const B_TYPE* b, i64 k, i64 lda, i64 ldb,
              i64 stride_a, i64 stride_b, Tiling tiling, u32 batch,
              const __grid_constant__ TensorMap panels_of_a,
              const __grid_constant__ TensorMap panels_of_b,
              const __grid_constant__ TensorMap boxes_of_c) {
  extern __shared__ __attribute__((aligned(1024))) char block_shared[];
  // After a shuffle the address stays in a register. Else the compiler reads it from a special
  // register in each step of k, which takes a tenth of a small tile's step.
  char* const shared = static_cast<char*>(
      __cvta_shared_to_generic(__shfl_sync(~0u, shared_address(block_shared), 0)));
  Product product(shared, shared + kBarriersAt, panels_of_a, panels_of_b, boxes_of_c);

  const Result result = RESULT;
#if SPLIT_K > 1
  const SplitStorer splits(result, place_of(blockIdx.x, tiling, result).pinned(), shared);
#endif
  const Split split(k);
  const i32 k0 = split.k0, depth = split.depth, steps = (depth + BLOCK_K - 1) / BLOCK_K;
  if (!product.multiplies()) {
    if constexpr (TRADES_REGISTERS) lower_registers<kCopyingRegisters>();
    Loader loader(product, shared + kSpareAt, {panels_of_a, a, m, lda, stride_a},
                  {panels_of_b, b, n, ldb, stride_b});
    if (kShifts || product.copies()) {
      for_own_tiles(batch, tiling, result, [&](const Place& place) {
#pragma unroll 1
        for (i32 done = 0; done < depth; done += BLOCK_K)
          loader.load(place, k0 + done, depth - done);
      });
    }
    loader.finish();
    product.finish();
  } else {
    if constexpr (TRADES_REGISTERS) raise_registers<kMultiplyingRegisters>();
    if constexpr (SPLIT_K == 1) {
      Storer storer(product, result, boxes_of_c, shared + Product::kSharedBytes);
      u32 turn = 0;
      for_own_tiles(batch, tiling, result, [&](const Place& place) {
        if (turn++ % TEAMS != product.team()) return product.await_other_team(steps);
        storer.prepare(place);
        product.multiply(steps);
        storer.store();
      });
      storer.finish();
    } else {
      product.multiply(steps);
    }
  }

#if SPLIT_K > 1
  splits.store(product);
#endif
}
