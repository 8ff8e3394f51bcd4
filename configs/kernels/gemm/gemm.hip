// C = activation(alpha * A * B + beta * C + bias) for each matrix of a batch, all row-major. See
// docs/gemm.md.
//
// blockIdx.x is the tile, and blockIdx.y the split of k.

#include <ksweep/gemm_parts.h>

#if BULK
#define A_TYPE IN_TYPE
#define B_TYPE IN_TYPE
#define PROMOTES false
#include <ksweep/gemm_bulk.h>
#elif THIN
#include "thin.h"
#else
#include <ksweep/block_product.h>
#include <ksweep/group_product.h>

#if GROUPS
using Product = GroupProduct<In, Sum, Shape, !TRANS_A, TRANS_B>;
#else
using Product =
    BlockProduct<In, Sum, Tile<In, Sum, K_PACK, WAVE_SIZE, TENSOR_CORES>, Shape, !TRANS_A, TRANS_B>;
#endif
static_assert(Product::kSharedBytes <= SHARED_BYTES &&
                  Product::kOutBytes + kSplitBytes <= SHARED_BYTES,
              "the manifest's SHARED_BYTES is out of step");

extern "C" __global__ void __launch_bounds__(Product::kThreads) CLUSTER_DIMS
    gemm(RESULT_PARAMETERS, const In* a, const In* b, i64 k, i64 lda, i64 ldb, i64 stride_a,
         i64 stride_b, Tiling tiling) {
  extern __shared__ __attribute__((aligned(1024))) char shared[];

  const Corner corner(blockIdx.x, tiling);
  const i64 matrix = corner.matrix, m0 = i64{corner.row} * BLOCK_M,
            n0 = i64{corner.column} * BLOCK_N;
  const auto [k0, depth] = Split(k);

  StageLoader<Product::LayoutA, Product::kThreads, VECTOR_A> load_a(
      a + matrix * stride_a + (TRANS_A ? k0 * lda + m0 : m0 * lda + k0), lda, m - m0, depth);
  StageLoader<Product::LayoutB, Product::kThreads, VECTOR_B> load_b(
      b + matrix * stride_b + (TRANS_B ? n0 * ldb + k0 : k0 * ldb + n0), ldb, n - n0, depth);
  Product product(shared);
  product.accumulate(load_a, load_b, ceil_div(depth, BLOCK_K));
  const TileWriter writer({RESULT, matrix, m0, n0}, shared + Product::kOutBytes);
  writer.write([&](auto store) { product.drain(store); });
}
#endif
