// The bulk schedule's assignment of tiles to blocks.
#pragma once

#include <ksweep/bulk_product.h>

#include "tuned.h"

constexpr u32 kPanel = 64;

// Without split-K, a cluster's two blocks take vertically adjacent tiles, and share the filter.
constexpr int kPair = CLUSTER && SPLIT_K == 1 ? 2 : 1;
using Product = BulkProduct<In, Sum, Shape, !kForWeights, kForward, kPair>;

// An axis of taps and channels, with each tap's channels rounded up to whole panels.
class Panels {
 public:
  struct Panel {
    u32 tap, channel;
  };

  KS_INLINE explicit Panels(u32 channels)
      : channels_(channels), of_tap_(ceil_div(channels, kPanel)) {}

  KS_INLINE Panel operator[](u32 number) const {
    const u32 within = of_tap_.take(number);
    return {number, within * kPanel};
  }
  KS_INLINE u32 count(const Taps& axis) const {
    return axis.size() / channels_ * ceil_div(channels_, kPanel);
  }

 private:
  u32 channels_;
  Divisor of_tap_;
};

// A tile, and the block's range of k steps.
struct Work {
  u32 group, row, column;
  u32 begin, end;
};

// Tiles are numbered by column (fastest), group and row, and a block has the same ones in each
// phase. Blocks start in different phases, so that store-only phases overlap with others.
struct Grid {
  u32 columns, tiles, phases;

  template <class Visit>
  KS_INLINE void for_own_tiles(const Problem& p, const Panels& panels, Visit visit) const {
    const Divisor by_columns(columns), by_groups(p.groups);
    const u32 own = blockIdx.x / kPair, count = kForData && SPLIT_K == 1 ? phases : 1;
#pragma unroll 1
    for (u32 turn = 0; turn < count; ++turn) {
      const auto views = views_of<kDirection>(p, 0, (own + turn) % count);
      const u32 steps = steps_of(views.a.columns, panels);
      const u32 splits = SPLIT_K > 1 ? gridDim.y : 1, split = SPLIT_K > 1 ? blockIdx.y : 0;
      const u32 begin = steps / splits * split + min(split, steps % splits);
      const u32 end = begin + steps / splits + (split < steps % splits);
      u32 number = own;
#pragma unroll 1
      do {
        u32 rest = number;
        const u32 column = by_columns.take(rest) * BLOCK_N, group = by_groups.take(rest);
        visit(views,
              Work{group, (rest * kPair + blockIdx.x % kPair) * BLOCK_M, column, begin, end});
        number += gridDim.x / kPair;
      } while (SPLIT_K == 1 && number < tiles / kPair);
    }
  }

 private:
  static KS_INLINE u32 steps_of(const Taps& sum, const Panels& panels) { return panels.count(sum); }
  static KS_INLINE u32 steps_of(const Pixels& sum, const Panels&) {
    return ceil_div(sum.size(), BLOCK_K);
  }
};
