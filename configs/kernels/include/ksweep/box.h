// Results of wgmma on their way out through shared memory.
#pragma once

#include "wgmma.h"

#ifdef KS_HOPPER
namespace ks {

// 16 rows of one panel.
template <class Out>
struct Box {
  using Layout = PanelLayout<Out, 16, 128 / sizeof(Out), true>;
  static constexpr int kColumns = Layout::kLineLength, kBytes = Layout::kBytes;

  // Takes a wave's square of 16 x 16 sums, from the box's column `first` on. Each lane has eight of
  // them, in the order of a GroupSums.
  template <bool Transposed, class Sum>
  static KS_INLINE void put(char* box, u32 first, const Sum (&sums)[8]) {
    using Square = GroupSums<Out, Sum, 16>;
    const u32 lane = threadIdx.x % 32;
    if constexpr (sizeof(Out) == 2) {
      u32 pairs[4];
#pragma unroll
      for (int i = 0; i < 4; ++i)
        pairs[i] = bit_cast<u32>(cast_pair<Out>(sums[2 * i], sums[2 * i + 1]));
      // Each lane gives the address of one line of one of the four 8 x 8 matrices.
      const u32 down = lane / 8 % 2 * 8, across = lane / 16 * 8;
      const u32 to = shared_address(box) + (Transposed ? offset(across + lane % 8, first + down)
                                                       : offset(down + lane % 8, first + across));
#define KS_STMATRIX(order)                                                \
  asm volatile("stmatrix.sync.aligned.m8n8.x4" order                      \
               ".shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(to),           \
               "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3]) \
               : "memory")
      if constexpr (Transposed) {
        KS_STMATRIX(".trans");
      } else {
        KS_STMATRIX("");
      }
    } else {
#pragma unroll
      for (int s = 0; s < 8; s += 2) {
        const u32 row = Square::row(lane, s), column = Square::column(lane, s);
        const Pack<Out, 2> pair = cast_pair<Out>(sums[s], sums[s + 1]);
        if constexpr (Transposed) {
          *reinterpret_cast<Out*>(box + offset(column, first + row)) = pair.item[0];
          *reinterpret_cast<Out*>(box + offset(column + 1, first + row)) = pair.item[1];
        } else {
          *reinterpret_cast<Pack<Out, 2>*>(box + offset(row, first + column)) = pair;
        }
      }
    }
  }

  // Takes a piece's columns from `first` on, each as `finish(sum, row, column)`.
  template <class T, class Sum, int Width, class Finish>
  static KS_INLINE void fill(char* box, const GroupSums<T, Sum, Width>& piece, int first,
                             Finish finish) {
    const u32 lane = threadIdx.x % 32;
#pragma unroll
    for (int column = 0; column < kColumns; column += 16) {
      Sum sums[8];
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const int s = (first + column) / 2 + i;
        sums[i] = finish(piece.item[s], piece.row(lane, s), piece.column(lane, s));
      }
      put<false>(box, column, sums);
    }
  }

  static KS_INLINE u32 offset(u32 row, u32 column) {
    return row * Layout::kPitch + (column * sizeof(Out) ^ row % 8 * 16);
  }
};

}  // namespace ks
#endif
