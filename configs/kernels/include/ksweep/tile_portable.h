// A Tile of plain multiply-adds, for every type on every device.
#pragma once

#include "stage.h"

namespace ks {

// The lanes form a grid of eight rows. Each has two rows by `kColumns` columns of the output piece.
template <class T, class Sum, int KPack, int WaveSize>
struct PortableTile {
  static constexpr int kK = KPack;
  static constexpr bool kSwizzled = false;
  static constexpr bool kUnrolled = false;
  static constexpr int kAcross = WaveSize / 8;
  static constexpr int kRows = 2, kColumns = 16 / kAcross;
  static constexpr int kSums = kRows * kColumns;

  struct Sums {
    Sum item[kSums];
  };
  template <int Count>
  struct Operand {
    Sum item[Count][KPack];
  };
  using A = Operand<kRows>;
  using B = Operand<kColumns>;

  // Which of the piece's 16 rows or columns is a lane's i-th. Where they lie side by side in
  // memory, a lane takes neighbours and reads them at once; otherwise neighbouring lanes do, which
  // spreads them over the banks.
  template <class Layout, int Count>
  static KS_INLINE int position(int group, int i) {
    return Layout::kKMajor ? i * (16 / Count) + group : group * Count + i;
  }

  template <class Layout, int Count>
  static KS_INLINE Operand<Count> load(const char* stage, int first, int k, int group) {
    constexpr int kLines = Layout::kKMajor ? Count : KPack,
                  kAlong = Layout::kKMajor ? KPack : Count;
    Operand<Count> result;
#pragma unroll
    for (int line = 0; line < kLines; ++line) {
      const T* const at =
          Layout::kKMajor ? Layout::element(stage, first + position<Layout, Count>(group, line), k)
                          : Layout::element(stage, k + line, first + group * Count);
      const auto pack = *reinterpret_cast<const Pack<T, kAlong>*>(at);
#pragma unroll
      for (int i = 0; i < kAlong; ++i) {
        result.item[Layout::kKMajor ? line : i][Layout::kKMajor ? i : line] =
            cast<Sum>(pack.item[i]);
      }
    }
    return result;
  }

  template <class Layout>
  static KS_INLINE A load_a(const char* stage, int first, int k, int lane) {
    return load<Layout, kRows>(stage, first, k, lane / kAcross);
  }
  template <class Layout>
  static KS_INLINE B load_b(const char* stage, int first, int k, int lane) {
    return load<Layout, kColumns>(stage, first, k, lane % kAcross);
  }

  static KS_INLINE void multiply(Sums& sums, const A& a, const B& b) {
#pragma unroll
    for (int k = 0; k < KPack; ++k) {
#pragma unroll
      for (int i = 0; i < kSums; ++i)
        sums.item[i] += a.item[i / kColumns][k] * b.item[i % kColumns][k];
    }
  }

  template <class LayoutA>
  static KS_INLINE int row(int lane, int i) {
    return position<LayoutA, kRows>(lane / kAcross, i / kColumns);
  }
  template <class LayoutB>
  static KS_INLINE int column(int lane, int i) {
    return position<LayoutB, kColumns>(lane % kAcross, i % kColumns);
  }
};

}  // namespace ks
