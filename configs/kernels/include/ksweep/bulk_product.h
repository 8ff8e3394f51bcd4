// A block's tiles of a matrix product, fed by the copy engine. The block's last waves only start
// copies, and groups of four waves only multiply. So the copies for the next tile are under way
// while the last is stored.
#pragma once

#include "box.h"
#include "bulk_copy.h"

#ifdef KS_HOPPER
namespace ks {

// The options of a BulkProduct. To change some, derive from it.
template <class T>
struct BulkOptions {
  using TypeB = T;
  // Of the waves that copy, the writing ones fill a part of each stage without the copy engine.
  static constexpr int kCopyingWaves = 1, kWritingWaves = 0;
  // With 2, two groups take tiles in turn, and each stores its tile while the other multiplies.
  static constexpr int kTeams = 1;
  // Whether each stage's product is added to the sums in f32, and not by the tensor cores.
  static constexpr bool kPromotes = false;
  // The bytes in a line of B's panels.
  static constexpr int kPitchB = 128;
};

// `Shape` is as for a GroupProduct. The `Blocks` blocks of a cluster copy for each other.
template <class T, class Sum, class Shape, bool AKMajor, bool BKMajor, int Blocks,
          class Options = BulkOptions<T>>
class BulkProduct {
  static constexpr int kRows = 4 * Shape::kWaveM, kTeams = Options::kTeams;
  static constexpr int kTeamWaves = Shape::kBlockM / Shape::kWaveM;

 public:
  using LayoutA = PanelLayout<T, Shape::kBlockM, Shape::kBlockK, AKMajor>;
  using LayoutB = PanelLayout<typename Options::TypeB, Shape::kBlockN, Shape::kBlockK, BKMajor,
                              Options::kPitchB>;
  using Tile = GroupTile<Sum, LayoutA, LayoutB, kRows, Shape::kBlockN>;
  using Piece = typename Tile::Piece;
  using Barriers = Ring<Shape::kStages, Blocks>;
  static constexpr int kWaves = kTeams * kTeamWaves;
  static constexpr int kThreads = 32 * (kWaves + Options::kCopyingWaves);
  static constexpr int kStageBytes = LayoutA::kBytes + LayoutB::kBytes;
  static constexpr int kSharedBytes = Shape::kStages * kStageBytes;
  // The first number for `sync_some` that the product does not use.
  static constexpr u32 kFreeBarrier = 1 + kTeams;

  // By the whole block. `maps` are those that the copies will use.
  template <class... Maps>
  KS_INLINE BulkProduct(char* stages, char* barriers, const Maps&... maps)
      : stages_(stages), ring_(*reinterpret_cast<Barriers*>(barriers)), wave_(uniform_wave()) {
    if (copies()) {
      (maps.prefetch(), ...);
      ring_.set_up(kTeamWaves, Options::kWritingWaves);
      publish_barriers();
    }
    if constexpr (Blocks > 1) {
      meet_cluster();
    } else {
      __syncthreads();
    }
  }

  KS_INLINE u32 wave() const { return wave_; }
  KS_INLINE u32 team() const { return kTeams == 1 ? 0 : wave_ / kTeamWaves; }
  KS_INLINE bool multiplies() const { return wave_ < kWaves; }
  KS_INLINE bool copies() const { return wave_ == kWaves && is_first_lane(); }

  KS_INLINE char* stage(u32 number) const { return stages_ + number * kStageBytes; }

  // By the thread that copies, and by all writing waves. `copy(stage_a, stage_b, done)` must start
  // to fill both, and the copy engine must bring `bytes`.
  template <class Copy>
  KS_INLINE void fill(Copy copy, u32 bytes = kStageBytes) {
    char* const a = stage(turn_.stage);
    copy(a, a + LayoutA::kBytes,
         ring_.claim(turn_, bytes, Options::kWritingWaves == 0 || copies()));
    turn_.advance();
  }

  // By each writing wave, once its part of a stage is in place.
  KS_INLINE void publish(u32 stage) {
    publish_shared();
    __syncwarp();
    if (threadIdx.x % 32 == 0) ring_.full[stage].arrive();
  }

  // Replaces the sums by those of the next `steps` stages. Without any they stay, at first zero.
  KS_INLINE void multiply(i32 steps) {
    if constexpr (Options::kPromotes) return multiply_and_promote(steps);
    u32 last = 0;
#pragma unroll 1
    for (i32 step = 0; step < steps; ++step, turn_.advance()) {
      const char* const a = stage(turn_.stage);
      ring_.await(turn_);
      tile_.start(a, a + LayoutA::kBytes, group_row(), step > 0);
      await_products<1>();
      if (step > 0) ring_.release(last);
      last = turn_.stage;
    }
    end_turn();
    await_products<0>();
    tile_.pin();
    if (steps > 0) ring_.release(last);
  }

  // Leaves the next `steps` stages to the other team, and waits until it has started them all.
  KS_INLINE void await_other_team(i32 steps) {
    turn_.skip(steps);
    sync_some<32 * kWaves>(1 + team());
  }

  // By the whole block, after its last tile.
  KS_INLINE void finish() const {
    if (Blocks > 1 && copies()) ring_.await_readers(turn_);
    __syncwarp();
  }

  // The first row in the tile of this wave's group. Each of its pieces has 64.
  KS_INLINE u32 group_row() const { return (wave_ - team() * kTeamWaves) / 4 * kRows; }
  KS_INLINE const Piece& piece(int i) const { return tile_.pieces[i]; }

  // Calls `visit(piece, row)` for each 16 rows of the tile that this wave has.
  template <class Visit>
  KS_INLINE void for_pieces(Visit visit) const {
#pragma unroll
    for (int i = 0; i < Tile::kPieces; ++i)
      visit(piece(i), group_row() + i * kGroupRows + wave_ % 4 * 16);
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
  KS_INLINE void end_turn() const {
    if constexpr (kTeams > 1) pass_some<32 * kWaves>(2 - team());
  }

  // A group waits for each product, so it takes a second group to keep the tensor cores busy.
  KS_INLINE void multiply_and_promote(i32 steps) {
    GroupTile<Sum, LayoutA, LayoutB, kGroupRows, Shape::kBlockN> part = {};
    tile_ = {};
#pragma unroll 1
    for (i32 step = 0; step < steps; ++step, turn_.advance()) {
      const char* const a = stage(turn_.stage);
      ring_.await(turn_);
#pragma unroll
      for (int i = 0; i < Tile::kPieces; ++i) {
        part.start(a, a + LayoutA::kBytes, group_row() + i * kGroupRows, false);
        await_products<0>();
        part.pin();
        if (i + 1 == Tile::kPieces) ring_.release(turn_.stage);
#pragma unroll
        for (int s = 0; s < Piece::kSums; ++s) tile_.pieces[i].item[s] += part.pieces[0].item[s];
      }
    }
    end_turn();
  }

  char* stages_;
  Barriers& ring_;
  u32 wave_;
  typename Barriers::Turn turn_;
  Tile tile_ = {};
};

}  // namespace ks
#endif
