// The epilogue of the TMA schedules of `gemm` and `scaled_gemm`, with split-K.
#pragma once

#include "gemm_bulk_shape.h"

#if SPLIT_K > 1
// The sums are sent as the lanes have them, in units of 8 rows by 16 columns of C, and only their
// totals are put in order. The slots for them take the place of the last stages.
class SplitStorer {
  using Piece = Product::Piece;
  static constexpr u32 kAcross = BLOCK_N / 16;
  static constexpr int kSlotsAt = Product::kSharedBytes > SplitSum::kSlotBytes
                                      ? Product::kSharedBytes - SplitSum::kSlotBytes
                                      : 0;

 public:
  // With the stages.
  static constexpr int kSharedBytes = kSlotsAt + SplitSum::kSharedBytes;

  // By the whole block, before the product.
  KS_INLINE SplitStorer(const Result& result, const Place& place, char* stages)
      : result_(result),
        matrix_(place.matrix),
        m0_(SWAPPED ? place.column : place.row),
        n0_(SWAPPED ? place.row : place.column),
        sum_(stages + kSlotsAt, BLOCK_M * BLOCK_N / kRun) {}

  // By the whole block.
  KS_INLINE void store(const Product& product) const {
    sum_.offer_room();
    sum_.await_room();
    if (product.multiplies())
      product.for_pieces([&](const Piece& piece, u32 row) { send(piece, row); });
    sum_.receive([&](u32 number, const Run& total, Run* unit) { write(number, total, unit); });
  }

 private:
  // Of a square's eight sums, the one that is item `i` of its first or second unit.
  static KS_INLINE int sum_of(int half, int i) {
    return SWAPPED ? 4 * half + i : 2 * half + i / 2 * 4 + i % 2;
  }

  KS_INLINE void send(const Piece& piece, u32 row) const {
#pragma unroll
    for (int column = 0; column < WIDTH; column += 16) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        Run run;
#pragma unroll
        for (int i = 0; i < kRun; ++i) run.item[i] = piece.item[column / 2 + sum_of(half, i)];
        const u32 down = (SWAPPED ? column : row) / 8 + half,
                  across = (SWAPPED ? row : column) / 16;
        sum_.send(down * kAcross + across, threadIdx.x % 32, run);
      }
    }
  }

  KS_INLINE void write(u32 number, const Run& total, Run* unit) const {
    const u32 lane = threadIdx.x % 32;
    __syncwarp();
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      const u32 row = Piece::row(lane, sum_of(0, i)), column = Piece::column(lane, sum_of(0, i));
      reinterpret_cast<Sum*>(unit)[SWAPPED ? 16 * column + row : 16 * row + column] = total.item[i];
    }
    __syncwarp();
    result_.store(matrix_, m0_ + number / kAcross * 8 + lane / 4,
                  n0_ + number % kAcross * 16 + lane % 4 * kRun, unit[lane]);
  }

  const Result& result_;
  u32 matrix_, m0_, n0_;
  SplitSum sum_;
};
#endif
