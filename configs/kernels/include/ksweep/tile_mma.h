// A Tile on NVIDIA's tensor cores, from sm_80: mma.sync m16n8k16 for f16 and bf16, m16n8k32 for
// i8, and m16n8k8 for f32, which it rounds to TF32. All take 32 bytes of k, so they share their
// fragments' shape.
#pragma once

#include "stage.h"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define KS_MMA 1

namespace ks {

template <class T, class Sum, int KPack>
struct MmaTile {
  static_assert(sizeof(T) <= 4);
  static constexpr int kStep = 32 / sizeof(T);
  static constexpr int kK = KPack * kStep;
  static constexpr bool kSwizzled = true;
  static constexpr bool kUnrolled = true;
  static constexpr int kSums = 8;

  struct Sums {
    Sum item[kSums];
  };
  // Four 8 x 16-byte matrices for each step. In A the second is the next eight rows, and in B the
  // next 16 bytes of k: that is the order in which the instruction wants its registers.
  struct Operand {
    u32 item[KPack][4];
  };
  using A = Operand;
  using B = Operand;

  // ldmatrix transposes 16-bit units only. So where i8 has k across the lines, each lane gets two
  // neighbouring rows or columns mixed, and sorting its bytes out leaves the even ones in the first
  // half of the piece and the odd ones in the second.
  template <class Layout>
  static constexpr bool kInterleaved = sizeof(T) == 1 && !Layout::kKMajor;

  template <class Layout>
  static KS_INLINE int position(int index) {
    return kInterleaved<Layout> ? index % 8 * 2 + index / 8 : index;
  }

  template <class Layout, bool IsA>
  static KS_INLINE void load_step(u32 (&r)[4], const char* stage, u32 first, u32 k, u32 lane) {
    // Each lane gives the address of one line of one matrix.
    const u32 line = lane % 8, matrix = lane / 8;
    const u32 half_of_piece = IsA ? matrix % 2 : matrix / 2,
              half_of_k = IsA ? matrix / 2 : matrix % 2;
    const u32 base = shared_address(stage);
    if constexpr (Layout::kKMajor) {
      const u32 at = first * Layout::kPitch +
                     (Layout::offset(half_of_piece * 8 + line, half_of_k * 16) ^ k * sizeof(T));
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                   : "r"(base + at));
    } else if constexpr (sizeof(T) == 4) {
      // ldmatrix cannot transpose these, so each lane reads its own element of each matrix.
#pragma unroll
      for (u32 i = 0; i < 4; ++i) {
        const u32 across = first + (IsA ? i % 2 : i / 2) * 8 + lane / 4;
        const u32 own = Layout::offset((IsA ? i / 2 : i % 2) * 4 + lane % 4, across * sizeof(T));
        r[i] = *reinterpret_cast<const u32*>(stage + k * Layout::kPitch + own);
      }
    } else {
      // For i8, the matrices of a pair hold k = 0, 1, 4, 5, ... and k = 2, 3, 6, 7, ...
      const u32 own =
          sizeof(T) == 2
              ? Layout::offset(half_of_k * 8 + line, half_of_piece * 16)
              : Layout::offset(half_of_k * 16 + line / 2 * 4 + half_of_piece * 2 + line % 2, 0);
      const u32 at = k * Layout::kPitch + (own ^ first * sizeof(T));
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                   : "r"(base + at));
    }
    if constexpr (kSame<T, f32>) {
#pragma unroll
      for (u32& word : r) asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(word) : "f"(bit_cast<f32>(word)));
    }
    if constexpr (kInterleaved<Layout>) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        u32& low = r[IsA ? 2 * half : half];
        u32& high = r[IsA ? 2 * half + 1 : half + 2];
        const u32 even = __byte_perm(low, high, 0x6420), odd = __byte_perm(low, high, 0x7531);
        low = even;
        high = odd;
      }
    }
  }

  template <class Layout, bool IsA>
  static KS_INLINE Operand load(const char* stage, int first, int k, int lane) {
    Operand result;
#pragma unroll
    for (int step = 0; step < KPack; ++step)
      load_step<Layout, IsA>(result.item[step], stage, first, k + step * kStep, lane);
    return result;
  }

  template <class Layout>
  static KS_INLINE A load_a(const char* stage, int first, int k, int lane) {
    return load<Layout, true>(stage, first, k, lane);
  }
  template <class Layout>
  static KS_INLINE B load_b(const char* stage, int first, int k, int lane) {
    return load<Layout, false>(stage, first, k, lane);
  }

#define KS_MMA_SYNC(shape_and_types, sum)                                         \
  asm volatile("mma.sync.aligned." shape_and_types                                \
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : sum(d[0]), sum(d[1]), sum(d[2]), sum(d[3])                       \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

  static KS_INLINE void multiply_half(Sum* d, const u32* a, const u32* b) {
    if constexpr (kSame<T, f16>) {
      KS_MMA_SYNC("m16n8k16.row.col.f32.f16.f16.f32", "+f");
    } else if constexpr (kSame<T, bf16>) {
      KS_MMA_SYNC("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
    } else if constexpr (kSame<T, f32>) {
      KS_MMA_SYNC("m16n8k8.row.col.f32.tf32.tf32.f32", "+f");
    } else {
      KS_MMA_SYNC("m16n8k32.row.col.s32.s8.s8.s32", "+r");
    }
  }

  static KS_INLINE void multiply(Sums& sums, const A& a, const B& b) {
#pragma unroll
    for (int step = 0; step < KPack; ++step) {
      multiply_half(sums.item, a.item[step], b.item[step]);
      multiply_half(sums.item + 4, a.item[step], b.item[step] + 2);
    }
  }

  template <class LayoutA>
  static KS_INLINE int row(int lane, int i) {
    return position<LayoutA>(i / 2 % 2 * 8 + lane / 4);
  }
  template <class LayoutB>
  static KS_INLINE int column(int lane, int i) {
    return position<LayoutB>(i / 4 * 8 + lane % 4 * 2 + i % 2);
  }
};

}  // namespace ks
#endif
