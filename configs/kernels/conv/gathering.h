// The schedules without TMA, whose threads gather the operands from any layout.
#pragma once

#include <ksweep/block_product.h>
#include <ksweep/group_product.h>

#include "gather.h"
#include "scatter.h"
#include "tuned.h"

// A vector copy takes channels, so a stage's lines run along the channels. Single-element copies
// are not k-major, so that threads share the work of locating a column. The exception is the
// forward pass's filter, which is contiguous along k.
constexpr bool kAKMajor = VECTOR_A > sizeof(In) && !kForWeights;
constexpr bool kBKMajor = kForward;

#if GROUPS
using Product = GroupProduct<In, Sum, Shape, kAKMajor, kBKMajor>;
#else
using Product = BlockProduct<In, Sum, Tile<In, Sum, K_PACK, WAVE_SIZE, TENSOR_CORES>, Shape,
                             kAKMajor, kBKMajor>;
#endif
using Offsets = Scatter<BLOCK_M, BLOCK_N>;
static_assert(Product::kSharedBytes + Offsets::kSharedBytes <= SHARED_BYTES,
              "the manifest's SHARED_BYTES is out of step");

// If a 1 x 1 filter visits every pixel, and the pixels are evenly spaced in memory, the convolution
// is a plain GEMM.
KS_INLINE Problem with_pixels_as_images(Problem p) {
  p.batch *= p.in[0] * p.in[1] * p.in[2];
  p.input.outer = i64{p.groups} * p.c;
  p.output.outer = i64{p.groups} * p.k;
  return p;
}

// blockIdx.x encodes, fastest first, the tile's column, the group, the phase and the tile's row, so
// concurrent blocks read the same pixels. blockIdx.y is the split of k; with split-K, each split
// writes a whole result to `partials`, which `conv_reduce` adds up.
extern "C" __global__ void __launch_bounds__(Product::kThreads)
    conv(In* input, In* filter, Out* output, Sum* partials, i64 result_elements, u32 tile_columns,
         u32 phases, CONV_PARAMETERS) {
  extern __shared__ __attribute__((aligned(1024))) char shared[];

  const Problem problem = kDims == 0 ? with_pixels_as_images(CONV_PROBLEM) : CONV_PROBLEM;
  u32 block = blockIdx.x;
  const u32 first_column = Divisor(tile_columns).take(block) * BLOCK_N;
  const u32 group = Divisor(groups).take(block);
  const u32 phase = kForData ? Divisor(phases).take(block) : 0;
  const u32 first_row = block * BLOCK_M;
  const auto views = views_of<kDirection>(problem, group, phase);

  const u32 terms = views.a.columns.size();
  const u32 share = ceil_div(ceil_div(terms, BLOCK_K), SPLIT_K) * BLOCK_K;
  const u32 begin = SPLIT_K > 1 ? min(blockIdx.y * share, terms) : 0;
  const u32 end = min(begin + share, terms);

  const Offsets offsets(shared + Product::kSharedBytes, views.result, first_row, first_column);
  const bool whole_runs = views.result.columns.has_runs(Product::kRun);
  Gather<Product::LayoutA, Product::kThreads, VECTOR_A, decltype(views.a)> load_a(
      kForward ? input : reinterpret_cast<In*>(output), views.a, first_row, begin, end);
  Gather<Product::LayoutB, Product::kThreads, VECTOR_B, decltype(views.b)> load_b(
      kForWeights ? input : filter, views.b, first_column, begin, end);
  Product product(shared);
  product.accumulate(load_a, load_b, ceil_div(end - begin, BLOCK_K));

  product.drain([&](int row, int column, const Pack<Sum, Product::kRun>& run) {
    if constexpr (SPLIT_K > 1) {
      offsets.store(partials + blockIdx.y * result_elements, row, column, run, whole_runs);
    } else {
      offsets.store(result_of(input, filter, output), row, column, run, whole_runs);
    }
  });
}
