// Hopper's matrix instruction for a group of four waves. It runs in the background, and reads its
// operands straight from shared memory.
#pragma once

#include "wgmma_forms.h"

#ifdef KS_HOPPER
namespace ks {

constexpr int kGroupRows = 64, kGroupThreads = 128;

// A stage as wgmma and the copy engine both know it: its lines are cut into panels of `Pitch`
// bytes, whose 16-byte chunks are permuted as in a StageLayout. The last panel may have room to
// spare. A stage must start on a multiple of 1,024.
template <class Element, int Width, int Depth, bool KMajor, int Pitch = 128>
struct PanelLayout {
  using T = Element;
  static constexpr bool kKMajor = KMajor;
  static constexpr int kLines = KMajor ? Width : Depth;
  static constexpr int kLineLength = KMajor ? Depth : Width;
  static constexpr int kPitch = Pitch;
  static constexpr int kPanels = (kLineLength * sizeof(T) + kPitch - 1) / kPitch;
  static constexpr int kPanelBytes = kLines * kPitch;
  static constexpr int kBytes = kPanels * kPanelBytes;
  static_assert(Pitch == 128 || (Pitch == 64 && !KMajor));
  static_assert(kLineLength % 16 == 0 && kLines % 8 == 0);
  static_assert(KMajor || sizeof(T) == 2, "wgmma transposes only the 16-bit types");

  static KS_INLINE u32 offset(u32 line, u32 byte) {
    return byte / kPitch * kPanelBytes + line * kPitch +
           (byte % kPitch ^ line % 8 / (128 / kPitch) * 16);
  }

  // What the instruction needs to find the rows or columns from `first` on. In units of 16 bytes,
  // it holds the address, the distance of the panels and that of eight lines; then the swizzle.
  static KS_INLINE u64 describe(const char* stage, u32 first) {
    const u32 at = KMajor ? first * kPitch : first * sizeof(T) / kPitch * kPanelBytes;
    return ((shared_address(stage) + at) & 0x3ffff) / 16 |
           u64{KMajor ? 1 : kPanelBytes / 16} << 16 | u64{8 * kPitch / 16} << 32 |
           u64{128 / kPitch} << 62;
  }

  // To be added to a description, to start at `k`.
  static KS_INLINE u32 along_k(u32 k) {
    return (KMajor ? offset(0, k * sizeof(T)) : offset(k, 0)) / 16;
  }
};

// Must come between any other access to the registers of sums or operands, and a multiplication.
KS_INLINE void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
// Closes a batch of multiplications.
KS_INLINE void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int Pending>
KS_INLINE void await_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// Lets wgmma and the copy engine see what this thread has written to shared memory.
KS_INLINE void publish_shared() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// A lane's share of 64 x `Width` sums. Each wave has 16 rows, and each lane two of those. Operands
// of f32 are truncated to TF32.
template <class T, class Sum, int Width>
struct GroupSums {
  static_assert(Width % 16 == 0 && Width <= 256);
  static constexpr int kStep = 32 / sizeof(T);
  static constexpr int kSums = Width / 2;

  Sum item[kSums];

  // Within the wave's rows.
  static KS_INLINE int row(int lane, int i) { return i / 2 % 2 * 8 + lane / 4; }
  static KS_INLINE int column(int lane, int i) { return i / 4 * 8 + lane % 4 * 2 + i % 2; }

  // Starts one step of k. Unless it `adds`, the product replaces the sums.
  template <class LayoutA, class LayoutB>
  KS_INLINE void multiply(u64 a, u64 b, bool adds) {
    Wgmma<Width>::template from_shared<T, typename LayoutB::T, !LayoutA::kKMajor,
                                       !LayoutB::kKMajor>(item, a, b, adds);
  }

  // The same with `a` as eight sums of another product lie, packed in pairs.
  template <class LayoutB>
  KS_INLINE void multiply(const u32* a, u64 b, bool adds) {
    Wgmma<Width>::template from_registers<T, !LayoutB::kKMajor>(item, a, b, adds);
  }

  // Keeps the compiler from moving any use of the sums across this point.
  KS_INLINE void pin() {
#pragma unroll
    for (int i = 0; i < kSums; ++i) {
      if constexpr (kSame<Sum, f32>) {
        asm volatile("" : "+f"(item[i])::"memory");
      } else {
        asm volatile("" : "+r"(item[i])::"memory");
      }
    }
  }
};

// A group's part of a block's tile: `Rows` by the whole width, from `first_row`.
template <class Sum, class LayoutA, class LayoutB, int Rows, int Width>
struct GroupTile {
  using Piece = GroupSums<typename LayoutA::T, Sum, Width>;
  static constexpr int kPieces = Rows / kGroupRows;
  static constexpr int kDepth = LayoutA::kKMajor ? LayoutA::kLineLength : LayoutA::kLines;

  Piece pieces[kPieces];

  // Starts the product of two stages, as one batch.
  KS_INLINE void start(const char* stage_a, const char* stage_b, u32 first_row, bool adds) {
    const u64 b = LayoutB::describe(stage_b, 0);
    pin();
    begin_products();
#pragma unroll
    for (int k = 0; k < kDepth; k += Piece::kStep) {
#pragma unroll
      for (int i = 0; i < kPieces; ++i) {
        const u64 a = LayoutA::describe(stage_a, first_row + i * kGroupRows);
        pieces[i].template multiply<LayoutA, LayoutB>(a + LayoutA::along_k(k),
                                                      b + LayoutB::along_k(k), adds || k > 0);
      }
    }
    commit_products();
  }

  KS_INLINE void pin() {
#pragma unroll
    for (int i = 0; i < kPieces; ++i) pieces[i].pin();
  }
};

// Two neighbouring results, converted together where the instruction set can.
template <class To, class From>
KS_INLINE Pack<To, 2> cast_pair(From first, From second) {
  if constexpr (sizeof(To) == 2 && kSame<From, f32>) {
    u32 both;
    if constexpr (kSame<To, f16>) {
      asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(second), "f"(first));
    } else {
      asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(second), "f"(first));
    }
    return bit_cast<Pack<To, 2>>(both);
  } else {
    return {cast<To>(first), cast<To>(second)};
  }
}

// The same in every lane, and known to the compiler as such.
KS_INLINE u32 uniform_wave() { return __shfl_sync(~0u, threadIdx.x / 32, 0); }

}  // namespace ks
#endif
