// One block's tile of a matrix product: the pipeline from global memory through shared memory to
// the waves' sums. What the operands are, and what becomes of the sums, is the caller's.
#pragma once

#include "tile.h"

namespace ks {

// `Shape` gives kBlockM, kBlockN, kBlockK, kWaveM, kWaveN, kStages and kWaveSize, all powers of two
// but for kStages.
template <class T, class Sum, class Tile, class Shape, bool AKMajor, bool BKMajor>
class BlockProduct {
  static constexpr int kPiecesM = Shape::kWaveM / kTileSize, kPiecesN = Shape::kWaveN / kTileSize;
  static constexpr int kWavesN = Shape::kBlockN / Shape::kWaveN;
  static constexpr int kSteps = Shape::kBlockK / Tile::kK;
  static constexpr int kStages = Shape::kStages;

 public:
  using LayoutA = StageLayout<T, Shape::kBlockM, Shape::kBlockK, AKMajor, Tile::kSwizzled>;
  using LayoutB = StageLayout<T, Shape::kBlockN, Shape::kBlockK, BKMajor, Tile::kSwizzled>;
  static constexpr int kWaves = Shape::kBlockM / Shape::kWaveM * kWavesN;
  static constexpr int kThreads = kWaves * Shape::kWaveSize;
  static constexpr int kStageBytes = LayoutA::kBytes + LayoutB::kBytes;
  // On their way out, each wave's sums pass through shared memory, 16 padded rows at a time.
  static constexpr int kRun = 4;
  static constexpr int kOutPitch = Shape::kWaveN + 2 * kRun;
  static constexpr int kOutBytes = kWaves * kTileSize * kOutPitch * sizeof(Sum);
  static constexpr int kSharedBytes =
      kStages * kStageBytes > kOutBytes ? kStages* kStageBytes : kOutBytes;

  KS_INLINE explicit BlockProduct(char* shared)
      : shared_(shared),
        lane_(threadIdx.x % Shape::kWaveSize),
        wave_(threadIdx.x / Shape::kWaveSize),
        wave_m_(wave_ / kWavesN * Shape::kWaveM),
        wave_n_(wave_ % kWavesN * Shape::kWaveN) {}

  // Adds `k_blocks` stages. Each loader's `load(stage)` copies its operand's next one, and must
  // bear being called past the last.
  //
  // Copies run kStages - 1 stages ahead, and a wave reads its next operands while it multiplies the
  // last. So the barrier comes before a stage's last multiplication: every wave has then read all
  // of that stage, which frees it, and needs the next.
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
    constexpr int kAhead = kStages > 1 ? kStages - 1 : 1;
#pragma unroll 1
    for (int i = 0; i < kAhead; ++i) fill();
    await_copies<kAhead - 1>();
    Operands now = read(reading, 0);
#pragma unroll 1
    for (int block = 0; block < k_blocks; ++block) {
      if constexpr (kStages > 1) fill();
#pragma unroll(Tile::kUnrolled || Shape::kBlockK <= 16 ? kSteps : 2)
      for (int step = 1; step < kSteps; ++step) {
        const Operands next = read(reading, step);
        multiply(now);
        now = next;
      }
      if constexpr (kStages == 1) {
        __syncthreads();
        fill();
      }
      await_copies<kAhead - 1>();
      advance(reading);
      const Operands next = read(reading, 0);
      multiply(now);
      now = next;
    }
    await_copies<0>();
  }

  // Calls `store(row, column, sums)` for each run of kRun sums along a row of the block's tile.
  // Neighbouring lanes get neighbouring runs, whatever the Tile's own arrangement is.
  template <class Store>
  KS_INLINE void drain(Store store) {
    Sum* const rows = reinterpret_cast<Sum*>(shared_) + wave_ * kTileSize * kOutPitch;
#pragma unroll
    for (int i = 0; i < kPiecesM; ++i) {
#pragma unroll
      for (int j = 0; j < kPiecesN; ++j) {
#pragma unroll
        for (int s = 0; s < Tile::kSums; ++s) {
          const int row = Tile::template row<LayoutA>(lane_, s),
                    column = Tile::template column<LayoutB>(lane_, s);
          rows[row * kOutPitch + j * kTileSize + column] = sums_[i][j].item[s];
        }
      }
      __syncthreads();
      constexpr int kRunsPerRow = Shape::kWaveN / kRun;
#pragma unroll 1
      for (u32 run = lane_; run < kTileSize * kRunsPerRow; run += Shape::kWaveSize) {
        const int row = run / kRunsPerRow, column = run % kRunsPerRow * kRun;
        store(wave_m_ + i * kTileSize + row, wave_n_ + column,
              *reinterpret_cast<const Pack<Sum, kRun>*>(rows + row * kOutPitch + column));
      }
      __syncthreads();
    }
  }

 private:
  struct Operands {
    typename Tile::A a[kPiecesM];
    typename Tile::B b[kPiecesN];
  };

  KS_INLINE Operands read(int stage, int step) const {
    Operands operands;
#pragma unroll
    for (int i = 0; i < kPiecesM; ++i) {
      operands.a[i] = Tile::template load_a<LayoutA>(shared_ + stage, wave_m_ + i * kTileSize,
                                                     step * Tile::kK, lane_);
    }
#pragma unroll
    for (int j = 0; j < kPiecesN; ++j) {
      operands.b[j] = Tile::template load_b<LayoutB>(
          shared_ + stage + LayoutA::kBytes, wave_n_ + j * kTileSize, step * Tile::kK, lane_);
    }
    return operands;
  }

  KS_INLINE void multiply(const Operands& operands) {
#pragma unroll
    for (int i = 0; i < kPiecesM; ++i) {
#pragma unroll
      for (int j = 0; j < kPiecesN; ++j) Tile::multiply(sums_[i][j], operands.a[i], operands.b[j]);
    }
  }

  char* shared_;
  u32 lane_, wave_;
  int wave_m_, wave_n_;
  typename Tile::Sums sums_[kPiecesM][kPiecesN] = {};
};

}  // namespace ks
