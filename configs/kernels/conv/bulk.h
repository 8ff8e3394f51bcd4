// The schedule for Hopper's im2col TMA, which also supplies the padding. Channels are the fastest
// axis of every tensor, and are loaded in panels. Without split-K, blocks are persistent.
#pragma once

#include "bulk_loads.h"

#if CLUSTER
#define CLUSTER_DIMS __cluster_dims__(kPair, SPLIT_K, 1)
#else
#define CLUSTER_DIMS
#endif

// The rows of a partial tile are padded to avoid bank conflicts.
constexpr int kSplitPitch = BLOCK_N + 8;
constexpr int kSplitBytes = CLUSTER && SPLIT_K > 1 ? BLOCK_M* kSplitPitch * sizeof(Sum) : 0;
constexpr int kWorkBytes =
    Product::kSharedBytes + (SPLIT_K == 1 ? Product::kWaves * Box<Out>::kBytes : 0);
constexpr int kBarriersAt = kWorkBytes > kSplitBytes ? kWorkBytes : kSplitBytes;
static_assert(kBarriersAt + sizeof(Product::Barriers) == SHARED_BYTES,
              "the manifest's SHARED_BYTES is out of step");

// The offsets of a tile's rows and columns in the result, negative if out of bounds.
template <class View>
struct Destination {
  const Problem& p;
  const Panels& panels;
  const View& view;
  const Work& work;

  KS_INLINE i64 row(u32 in_tile) const {
    const Strides& tensor = kForward ? p.output : kForData ? p.input : p.filter;
    const Place place = view.rows.locate(work.row + in_tile);
    const bool inside = work.row + in_tile < view.rows.size() && view.bounds.holds(place, Place{});
    return inside ? work.group * tensor.group + place.offset : -1;
  }

  KS_INLINE i32 column(u32 in_tile) const {
    u32 index = work.column + in_tile;
    if constexpr (kForWeights) {
      const auto panel = panels[work.column / kPanel + in_tile / kPanel];
      if (panel.channel + in_tile % kPanel >= p.c) return -1;
      index = panel.tap * p.c + panel.channel + in_tile % kPanel;
    }
    return index < view.columns.size() ? index : -1;
  }

  template <class To, class Run>
  KS_INLINE void store(To* data, u32 tile_row, u32 tile_column, const Run& run) const {
    const i64 start = row(tile_row);
    const i32 along = column(tile_column);
    if (start >= 0 && along >= 0) store_run(data + start + along, run);
  }

  // Stages a warp's 16 rows in its box; eight lanes then write each row of a panel.
  KS_INLINE void store_piece(Out* data, const Product::Piece& piece, u32 first_row,
                             char* box) const {
    using Chunk = Pack<u32, 4>;
    const u32 lane = threadIdx.x % 32, in_box = lane % 8 * 8;
    const i64 own = row(first_row + lane % 16);
    i64 starts[4];
#pragma unroll
    for (u32 i = 0; i < 4; ++i) starts[i] = __shfl_sync(~0u, own, 4 * i + lane / 8);
#pragma unroll
    for (int first = 0; first < BLOCK_N; first += kPanel) {
      __syncwarp();
      Box<Out>::fill(box, piece, first, [](Sum sum, u32, u32) { return sum; });
      __syncwarp();
      const i32 along = column(first + in_box);
#pragma unroll
      for (u32 i = 0; i < 4; ++i) {
        Chunk chunk{};  // A phase that no tap reaches has no sums of its own.
        if (!kForData || work.end > 0)
          chunk = *reinterpret_cast<Chunk*>(box + Box<Out>::offset(4 * i + lane / 8, in_box));
        if (starts[i] >= 0 && along >= 0)
          *reinterpret_cast<Chunk*>(data + starts[i] + along) = chunk;
      }
    }
  }
};

// blockIdx.y is the split of k. Partial sums are added within a cluster, or written to `partials`
// for `conv_reduce`.
extern "C" __global__ void __launch_bounds__(Product::kThreads, BLOCKS_PER_UNIT) CLUSTER_DIMS
    conv_bulk(In* input, In* filter, Out* output, Sum* partials, i64 result_elements,
              u32 tile_columns, u32 phases, CONV_PARAMETERS, u32 tiles, CONV_SPACE(i32, corner),
              const __grid_constant__ TensorMap input_map,
              const __grid_constant__ TensorMap filter_map,
              const __grid_constant__ TensorMap output_map) {
  extern __shared__ __attribute__((aligned(1024))) char shared[];
  Product product(shared, shared + kBarriersAt, kForData ? output_map : input_map,
                  kForWeights ? output_map : filter_map);

  const Problem p = CONV_PROBLEM;
  const Grid grid{tile_columns, tiles, phases};
  const Panels panels(kForData ? k : c);
  Out* const result = result_of(input, filter, output);
  if (product.multiplies()) {
    grid.for_own_tiles(p, panels, [&](const auto& views, const Work& work) {
      product.multiply(work.end - work.begin);
      const Destination<decltype(views.result)> to{p, panels, views.result, work};
      if constexpr (SPLIT_K == 1) {
        char* const box = shared + Product::kSharedBytes + product.wave() * Box<Out>::kBytes;
        product.for_pieces(
            [&](const Product::Piece& piece, u32 row) { to.store_piece(result, piece, row, box); });
      } else if constexpr (!CLUSTER) {
        product.drain([&](u32 row, u32 column, const auto& run) {
          to.store(partials + blockIdx.y * result_elements, row, column, run);
        });
      }
    });
  } else if (product.copies()) {
    const Maps maps{input_map, filter_map, output_map, CONV_ARRAY(corner)};
    grid.for_own_tiles(p, panels, [&](const auto& views, const Work& work) {
      if constexpr (kForWeights) {
        copy_pixels(product, maps, p, panels, views, work);
      } else {
        copy_taps(product, maps, p, panels, views, work);
      }
    });
  }
  product.finish();

#if CLUSTER && SPLIT_K > 1
  __syncthreads();  // The stages are free.
  Sum* const sums = reinterpret_cast<Sum*>(shared);
  product.drain([&](u32 row, u32 column, auto run) {
    *reinterpret_cast<decltype(run)*>(sums + row * kSplitPitch + column) = run;
  });
  grid.for_own_tiles(p, panels, [&](const auto& views, const Work& work) {
    const Destination<decltype(views.result)> to{p, panels, views.result, work};
    add_over_cluster<SPLIT_K, BLOCK_N, kSplitPitch>(
        sums, min(views.result.rows.size() - work.row, BLOCK_M),
        [&](u32 row, u32 column, const auto& run) { to.store(result, row, column, run); });
  });
#endif
}
