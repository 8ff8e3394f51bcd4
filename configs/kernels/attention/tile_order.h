// The tiles that a block takes, one after another, when there are fewer blocks than tiles.
//
// A *layer* is one matrix with one split of the keys.
//
// Without a mask all tiles take equally long, and are dealt out in turn. Under a causal mask, a
// layer's tiles get shorter from the first to the last. A block then takes them in pairs, one from
// each end of the list, since all such pairs take equally long, and neighbouring blocks still share
// K and V in the cache. The last few rounds, from the middle of the list, are sorted by length and
// dealt out back and forth, so that the blocks end together.
#pragma once

#include <ksweep/types.h>

namespace ks {

class TileOrder {
 public:
  static constexpr u32 kNone = ~0u;

  KS_INLINE TileOrder(u32 tiles, u32 tiles_per_layer, bool causal)
      : tiles_(tiles), per_layer_(tiles_per_layer), uneven_(causal && tiles > gridDim.x) {}

  // Gives kNone after the block's last tile. Each block has at least one.
  KS_INLINE u32 next() {
    const u32 blocks = gridDim.x;
    if (!uneven_) {
      const u32 tile = round_++ * blocks + blockIdx.x;
      return tile < tiles_ ? tile : kNone;
    }
    const u32 pairs = max(tiles_ / (2 * blocks), 1u) - 1, paired = pairs * blocks;
    if (round_ < 2 * pairs) {
      const u32 tile = round_ / 2 * blocks + blockIdx.x;
      return round_++ % 2 ? tiles_ - 1 - tile : tile;
    }
    // The middle is rounded up to whole layers, and the tiles that this adds are skipped.
    const u32 middle = tiles_ - 2 * paired, layers = (middle + per_layer_ - 1) / per_layer_;
    while (true) {
      const u32 seat = round_ % 2 ? blocks - 1 - blockIdx.x : blockIdx.x;
      const u32 rank = (round_++ - 2 * pairs) * blocks + seat;
      if (rank >= layers * per_layer_) return kNone;
      const u32 in_layer = (rank / layers + per_layer_ - paired % per_layer_) % per_layer_;
      const u32 tile = rank % layers * per_layer_ + in_layer;
      if (tile < middle) return paired + tile;
    }
  }

 private:
  u32 tiles_, per_layer_, round_ = 0;
  bool uneven_;
};

}  // namespace ks
