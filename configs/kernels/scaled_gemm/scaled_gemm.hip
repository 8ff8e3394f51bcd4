// C = activation(alpha * scale_a * scale_b * (A * B) + beta * C + bias), with A and B in fp8. See
// docs/gemm.md. In `waves`, the operands become f16 on their way to shared memory.
//
// blockIdx.x is the tile, and blockIdx.y the split of k.

#if BULK
#define UNALIGNED_A false
#define UNALIGNED_B false
#define BLOCKS_PER_UNIT 1
#define PITCH 128
#include <ksweep/gemm_bulk.h>
#else
#include <ksweep/block_product.h>
#include <ksweep/gemm_parts.h>

using Product =
    BlockProduct<In, Sum, Tile<In, Sum, 1, WAVE_SIZE, TENSOR_CORES>, Shape, !TRANS_A, TRANS_B>;
static_assert(Product::kSharedBytes <= SHARED_BYTES, "the manifest's SHARED_BYTES is out of step");

extern "C" __global__ void __launch_bounds__(Product::kThreads)
    scaled_gemm(RESULT_PARAMETERS, const A_TYPE* a, const B_TYPE* b, i64 k, i64 lda, i64 ldb,
                i64 stride_a, i64 stride_b, Tiling tiling) {
  extern __shared__ __attribute__((aligned(1024))) char shared[];

  const Corner corner(blockIdx.x, tiling);
  const i64 matrix = corner.matrix, m0 = i64{corner.row} * BLOCK_M,
            n0 = i64{corner.column} * BLOCK_N;
  const auto [k0, depth] = Split(k);

  StageLoader<Product::LayoutA, Product::kThreads, ITEMS_A * sizeof(In), A_TYPE> load_a(
      a + matrix * stride_a + (TRANS_A ? k0 * lda + m0 : m0 * lda + k0), lda, m - m0, depth);
  StageLoader<Product::LayoutB, Product::kThreads, ITEMS_B * sizeof(In), B_TYPE> load_b(
      b + matrix * stride_b + (TRANS_B ? n0 * ldb + k0 : k0 * ldb + n0), ldb, n - n0, depth);
  Product product(shared);
  product.accumulate(load_a, load_b, ceil_div(depth, BLOCK_K));
  TileOfResult{RESULT, matrix, m0, n0}.write([&](auto store) { product.drain(store); });
}
#endif
