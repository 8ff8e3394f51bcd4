// How the TMA schedules of `gemm` and `scaled_gemm` map a tile of C onto wgmma, whose rows come in
// 64s and whose width is any multiple of 16. If SWAPPED, they compute the tile's transpose, so that
// it is m that may have any width.
#pragma once

#include "bulk_product.h"
#include "gemm_parts.h"

#if SWAPPED
#define WIDTH BLOCK_M
using RowType = B_TYPE;
using WidthType = A_TYPE;
#else
#define WIDTH BLOCK_N
using RowType = A_TYPE;
using WidthType = B_TYPE;
#endif

#if WIDTH % 64 != 0
namespace ks {
KS_DEFINE_WGMMA(WIDTH)
}
#endif

constexpr int kTileRows = SWAPPED ? BLOCK_N : BLOCK_M;

struct ProductShape : Shape {
  static constexpr int kBlockM = kTileRows, kBlockN = WIDTH, kWaveM = SWAPPED ? WAVE_N : WAVE_M;
};

constexpr bool kShifts = UNALIGNED_A || UNALIGNED_B;

struct ProductOptions {
  using TypeB = WidthType;
  static constexpr int kCopyingWaves = kShifts || TRADES_REGISTERS ? 4 : 1;
  static constexpr int kWritingWaves = kShifts ? 4 : 0, kTeams = TEAMS;
  static constexpr bool kPromotes = PROMOTES;
  static constexpr int kPitchB = PITCH;
};

// A cluster's MULTICAST blocks take tiles whose rows are adjacent, and share the other operand.
using Product = BulkProduct<RowType, Sum, ProductShape, SWAPPED ? TRANS_B : !TRANS_A,
                            SWAPPED ? !TRANS_A : TRANS_B, MULTICAST, ProductOptions>;

// Where a tile starts, along the product's rows and along its width.
struct Place {
  u32 matrix, row, column;

  // Keeps the compiler from putting off the work of finding it until after a wait.
  KS_INLINE Place pinned() const {
    Place place = *this;
    asm volatile("" : "+r"(place.matrix), "+r"(place.row), "+r"(place.column));
    return place;
  }
};

// The copy engine takes several times as long for a line outside the matrix as for one inside. So
// a tile that would stick out moves back to the place that this gives, and repeats some results.
// Those have the same bits only because the manifest forbids fusing a product with a sum at will.
template <class Layout>
KS_INLINE u32 last_start(u32 size, u32 tile) {
  const u32 alignment = Layout::kKMajor ? 1 : 16 / sizeof(typename Layout::T);
  return (max(size, tile) - tile + alignment - 1) / alignment * alignment;
}

// Tile `number`, or this block's tile of that cluster's.
KS_INLINE Place place_of(u32 number, const Tiling& tiling, const Result& result) {
  const u32 rows = SWAPPED ? result.n : result.m, columns = SWAPPED ? result.m : result.n;
  // A result that depends on C cannot be repeated.
  const u32 last_row = result.beta != 0 ? ~0u : last_start<Product::LayoutA>(rows, kTileRows);
  const u32 last_column = result.beta != 0 ? ~0u : last_start<Product::LayoutB>(columns, WIDTH);
  // Neighbouring blocks go down C, and so read the same part of B.
  const Corner corner(number, tiling);
  const u32 row =
      ((SWAPPED ? corner.column : corner.row) * MULTICAST + blockIdx.x % MULTICAST) * kTileRows;
  const u32 column = (SWAPPED ? corner.row : corner.column) * WIDTH;
  return {corner.matrix, min(row, last_row), min(column, last_column)};
}

// Calls `visit(place)` for each of the block's tiles. It has at least one, and with split-K no
// more.
template <class Visit>
KS_INLINE void for_own_tiles(u32 batch, const Tiling& tiling, const Result& result, Visit visit) {
  u32 number = blockIdx.x / MULTICAST;
#pragma unroll 1
  do {
    visit(place_of(number, tiling, result));
    number += gridDim.x / MULTICAST;
  } while (SPLIT_K == 1 && number < batch * tiling.rows * tiling.columns);
}
