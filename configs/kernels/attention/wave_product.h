// A warp's product of two stages, and a stage loader for any alignment.
#pragma once

#include <ksweep/tile.h>

namespace ks {

// Starts to copy one stage. `origin` is its first element; `width` and `depth` count from there,
// and are positive. If the pitch is a multiple of 16 bytes, `origin` must be aligned too.
template <class Layout, int Threads, class T>
KS_INLINE void fill_stage(char* stage, const T* origin, i64 pitch, i64 width, i64 depth) {
  if (pitch * sizeof(T) % 16 == 0) {
    StageLoader<Layout, Threads, 16>(origin, pitch, width, depth).load(stage);
    return;
  }
  const i64 lines = Layout::kKMajor ? width : depth, items = Layout::kKMajor ? depth : width;
#pragma unroll 4
  for (u32 i = threadIdx.x; i < Layout::kLines * Layout::kLineLength; i += Threads) {
    const u32 line = i / Layout::kLineLength, item = i % Layout::kLineLength;
    *reinterpret_cast<T*>(stage + Layout::offset(line, item * sizeof(T))) =
        line < lines && item < items ? origin[line * pitch + item] : T{};
  }
}

// `Rows` by `Columns` sums, of which the first is at (`row`, `column`) in the block's tile.
template <class Tile, class LayoutA, class LayoutB, int Rows, int Columns>
class WaveProduct {
  static constexpr int kPiecesM = Rows / kTileSize, kPiecesN = Columns / kTileSize;
  static constexpr int kSteps =
      (LayoutA::kKMajor ? LayoutA::kLineLength : LayoutA::kLines) / Tile::kK;

 public:
  KS_INLINE WaveProduct(int row, int column, int lane) : row_(row), column_(column), lane_(lane) {}

  KS_INLINE void add(const char* stage_a, const char* stage_b) {
#pragma unroll(Tile::kUnrolled ? kSteps : 1)
    for (int step = 0; step < kSteps; ++step) {
      const int k = step * Tile::kK;
      typename Tile::A a[kPiecesM];
#pragma unroll
      for (int i = 0; i < kPiecesM; ++i)
        a[i] = Tile::template load_a<LayoutA>(stage_a, row_ + i * kTileSize, k, lane_);
#pragma unroll
      for (int j = 0; j < kPiecesN; ++j) {
        const auto b = Tile::template load_b<LayoutB>(stage_b, column_ + j * kTileSize, k, lane_);
#pragma unroll
        for (int i = 0; i < kPiecesM; ++i) Tile::multiply(sums_[i][j], a[i], b);
      }
    }
  }

  // Calls `visit(row, column, sum)` for each of this lane's sums, which it may change.
  template <class Visit>
  KS_INLINE void for_each(Visit visit) {
#pragma unroll
    for (int i = 0; i < kPiecesM; ++i) {
#pragma unroll
      for (int j = 0; j < kPiecesN; ++j) {
#pragma unroll
        for (int s = 0; s < Tile::kSums; ++s) {
          visit(row_ + i * kTileSize + Tile::template row<LayoutA>(lane_, s),
                column_ + j * kTileSize + Tile::template column<LayoutB>(lane_, s),
                sums_[i][j].item[s]);
        }
      }
    }
  }

 private:
  int row_, column_, lane_;
  typename Tile::Sums sums_[kPiecesM][kPiecesN] = {};
};

}  // namespace ks
