// BlockProduct's work done by wgmma: the same threads copy and multiply, with the same loaders.
#pragma once

#include "wgmma.h"

#ifdef KS_HOPPER
namespace ks {

// Each wave has kWaveM rows of the block's whole width, and kStages is at least 2.
template <class T, class Sum, class Shape, bool AKMajor, bool BKMajor>
class GroupProduct {
  static constexpr int kStages = Shape::kStages, kRows = 4 * Shape::kWaveM;
  // With enough stages, one product is still running while the next is started.
  static constexpr int kRunning = kStages >= 4 ? 1 : 0, kAhead = kStages - 1 - kRunning;
  static constexpr int kOutColumns = 64;

 public:
  using LayoutA = PanelLayout<T, Shape::kBlockM, Shape::kBlockK, AKMajor>;
  using LayoutB = PanelLayout<T, Shape::kBlockN, Shape::kBlockK, BKMajor>;
  static constexpr int kThreads = Shape::kBlockM / kRows * kGroupThreads;
  static constexpr int kStageBytes = LayoutA::kBytes + LayoutB::kBytes;
  static constexpr int kRun = 4;
  static constexpr int kOutPitch = kOutColumns + 2 * kRun;
  static constexpr int kOutBytes = kThreads / 32 * 16 * kOutPitch * sizeof(Sum);
  static constexpr int kSharedBytes = kStages * kStageBytes;
  static_assert(kOutBytes <= kSharedBytes);

  KS_INLINE explicit GroupProduct(char* shared)
      : shared_(shared), lane_(threadIdx.x % 32), wave_(uniform_wave()) {}

  template <class LoaderA, class LoaderB>
  KS_INLINE void accumulate(LoaderA& a, LoaderB& b, int k_blocks) {
    int filling = 0, reading = 0;
    const auto advance = [](int& stage) {
      stage = stage == (kStages - 1) * kStageBytes ? 0 : stage + kStageBytes;
    };
    const auto fill = [&] {
      a.load(shared_ + filling);
      b.load(shared_ + filling + LayoutA::kBytes);
      commit_copies();
      advance(filling);
    };
#pragma unroll 1
    for (int i = 0; i < kAhead; ++i) fill();
    if (k_blocks <= 0) return await_copies<0>();
#pragma unroll 1
    for (int block = 0; block < k_blocks; ++block) {
      await_own_copies<kAhead - 1>();
      publish_shared();
      __syncthreads();
      tile_.start(shared_ + reading, shared_ + reading + LayoutA::kBytes, wave_ / 4 * kRows, true);
      advance(reading);
      fill();
      await_products<kRunning>();
    }
    await_products<0>();
    tile_.pin();
    await_copies<0>();
  }

  template <class Store>
  KS_INLINE void drain(Store store) {
    using Piece = typename Tile::Piece;
    Sum* const rows = reinterpret_cast<Sum*>(shared_) + wave_ * 16 * kOutPitch;
#pragma unroll
    for (int i = 0; i < Tile::kPieces; ++i) {
#pragma unroll
      for (int first = 0; first < Shape::kBlockN; first += kOutColumns) {
        const Sum* const sums = tile_.pieces[i].item + first / 2;
#pragma unroll
        for (int s = 0; s < kOutColumns / 2; s += 2) {
          Sum* const to = rows + Piece::row(lane_, s) * kOutPitch + Piece::column(lane_, s);
          *reinterpret_cast<Pack<Sum, 2>*>(to) = {sums[s], sums[s + 1]};
        }
        __syncwarp();
#pragma unroll 2
        for (int row = lane_ / 16; row < 16; row += 2) {
          const int column = lane_ % 16 * kRun;
          store(wave_ / 4 * kRows + i * kGroupRows + wave_ % 4 * 16 + row, first + column,
                *reinterpret_cast<const Pack<Sum, kRun>*>(rows + row * kOutPitch + column));
        }
        __syncwarp();
      }
    }
  }

 private:
  using Tile = GroupTile<Sum, LayoutA, LayoutB, kRows, Shape::kBlockN>;

  char* shared_;
  u32 lane_, wave_;
  Tile tile_ = {};
};

}  // namespace ks
#endif
