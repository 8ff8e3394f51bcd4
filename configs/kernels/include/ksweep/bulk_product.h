// A block's tiles of a matrix product, fed by the copy engine. The block's last wave only starts
// copies, and groups of four waves only multiply. So the copies for the next tile are under way
// while the last is stored.
#pragma once

#include "bulk_copy.h"

#ifdef KS_HOPPER
namespace ks {

// `Shape` is as for a GroupProduct. The `Blocks` blocks of a cluster copy for each other.
template <class T, class Sum, class Shape, bool AKMajor, bool BKMajor, int Blocks>
class BulkProduct {
  static constexpr int kRows = 4 * Shape::kWaveM;

 public:
  using LayoutA = PanelLayout<T, Shape::kBlockM, Shape::kBlockK, AKMajor>;
  using LayoutB = PanelLayout<T, Shape::kBlockN, Shape::kBlockK, BKMajor>;
  using Tile = GroupTile<Sum, LayoutA, LayoutB, kRows, Shape::kBlockN>;
  using Piece = typename Tile::Piece;
  using Barriers = Ring<Shape::kStages, Blocks>;
  static constexpr int kWaves = Shape::kBlockM / Shape::kWaveM, kThreads = 32 * (kWaves + 1);
  static constexpr int kStageBytes = LayoutA::kBytes + LayoutB::kBytes;
  static constexpr int kSharedBytes = Shape::kStages * kStageBytes;

  // By the whole block. `maps` are those that the copies will use.
  template <class... Maps>
  KS_INLINE BulkProduct(char* stages, char* barriers, const Maps&... maps)
      : stages_(stages), ring_(*reinterpret_cast<Barriers*>(barriers)), wave_(uniform_wave()) {
    if (copies()) {
      (maps.prefetch(), ...);
      ring_.set_up(kWaves);
      publish_barriers();
    }
    if constexpr (Blocks > 1) {
      meet_cluster();
    } else {
      __syncthreads();
    }
  }

  KS_INLINE u32 wave() const { return wave_; }
  KS_INLINE bool multiplies() const { return wave_ != kWaves; }
  KS_INLINE bool copies() const { return !multiplies() && threadIdx.x % 32 == 0; }

  // By the thread that copies. `copy(stage_a, stage_b, done)` must start to fill both.
  template <class Copy>
  KS_INLINE void fill(Copy copy) {
    char* const stage = stages_ + turn_.stage * kStageBytes;
    copy(stage, stage + LayoutA::kBytes, ring_.claim(turn_, kStageBytes));
    turn_.advance();
  }

  // Replaces the sums by those of the next `steps` stages. Without any they stay, at first zero.
  KS_INLINE void multiply(i32 steps) {
    u32 last = 0;
#pragma unroll 1
    for (i32 step = 0; step < steps; ++step, turn_.advance()) {
      const char* const stage = stages_ + turn_.stage * kStageBytes;
      ring_.await(turn_);
      tile_.start(stage, stage + LayoutA::kBytes, wave_ / 4 * kRows, step > 0);
      await_products<1>();
      if (step > 0) ring_.release(last);
      last = turn_.stage;
    }
    await_products<0>();
    tile_.pin();
    if (steps > 0) ring_.release(last);
  }

  // By the whole block, after its last tile.
  KS_INLINE void finish() const {
    if (Blocks > 1 && copies()) ring_.await_readers(turn_);
    __syncwarp();
  }

  // Calls `visit(piece, row)` for each 16 rows of the tile that this wave has.
  template <class Visit>
  KS_INLINE void for_pieces(Visit visit) const {
#pragma unroll
    for (int i = 0; i < Tile::kPieces; ++i)
      visit(tile_.pieces[i], wave_ / 4 * kRows + i * kGroupRows + wave_ % 4 * 16);
  }

  // Calls `store(row, column, sums)` for each two neighbouring sums of this lane.
  template <class Store>
  KS_INLINE void drain(Store store) const {
    if (!multiplies()) return;
    const u32 lane = threadIdx.x % 32;
    for_pieces([&](const Piece& piece, u32 row) {
#pragma unroll
      for (int s = 0; s < Piece::kSums; s += 2) {
        store(row + Piece::row(lane, s), Piece::column(lane, s),
              Pack<Sum, 2>{piece.item[s], piece.item[s + 1]});
      }
    });
  }

 private:
  char* stages_;
  Barriers& ring_;
  u32 wave_;
  typename Barriers::Turn turn_;
  Tile tile_ = {};
};

// A wave's results on their way out: 16 rows of one panel.
template <class Out>
struct Box {
  using Layout = PanelLayout<Out, 16, 128 / sizeof(Out), true>;
  static constexpr int kColumns = Layout::kLineLength, kBytes = Layout::kBytes;

  // Takes a piece's columns from `first` on, each as `finish(sum, row, column)`.
  template <class Piece, class Finish>
  static KS_INLINE void fill(char* box, const Piece& piece, int first, Finish finish) {
    const u32 lane = threadIdx.x % 32;
#pragma unroll
    for (int s = 0; s < kColumns / 2; s += 2) {
      const u32 row = Piece::row(lane, s), column = Piece::column(lane, s);
      const auto* const sums = piece.item + first / 2 + s;
      *reinterpret_cast<Pack<Out, 2>*>(box + offset(row, column)) = cast_pair<Out>(
          finish(sums[0], row, first + column), finish(sums[1], row, first + column + 1));
    }
  }

  static KS_INLINE u32 offset(u32 row, u32 column) {
    return row * Layout::kPitch + (column * sizeof(Out) ^ row % 8 * 16);
  }
};

}  // namespace ks
#endif
