// A Tile on AMD's matrix cores: MFMA on CDNA 2 and 3, and WMMA on RDNA 3 and 4, each 16 x 16.
//
// In all of them a lane holds a few values of k of row or column `lane % 16`. Which values is free,
// as long as both operands agree, so a lane takes neighbours and reads them at once.
#pragma once

#include "stage.h"

#if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
#define KS_MFMA 1
#elif defined(__GFX11__) || defined(__GFX12__)
#define KS_WMMA 1
#endif

#if defined(KS_MFMA) || defined(KS_WMMA)
namespace ks {

template <class Item, int Count>
struct VectorOf {
  typedef Item Type __attribute__((vector_size(Count * sizeof(Item))));
};

// The bits of `from`, as the compiler's built-in functions take them.
template <class Item, class From>
KS_INLINE auto as_vector(From from) {
  return bit_cast<typename VectorOf<Item, sizeof(From) / sizeof(Item)>::Type>(from);
}

template <class T, class Sum, int KPack>
struct AmdTile {
  // The values of k in one instruction, and how many sets of 16 lanes share them out. On RDNA 3
  // both halves of the wave hold all.
#if defined(__gfx90a__)
  static constexpr int kStep = sizeof(T) == 4 ? 4 : 16, kSets = 4, kSums = 4;
#elif defined(KS_MFMA)
  static constexpr int kStep = sizeof(T) == 4 ? 4 : 32 / sizeof(T), kSets = 4, kSums = 4;
#elif defined(__GFX11__)
  static constexpr int kStep = 16, kSets = 1, kSums = 8;
#else
  static constexpr int kStep = 16, kSets = 2, kSums = 8;
#endif
  static constexpr int kK = KPack * kStep, kItems = kStep / kSets;
  static constexpr bool kSwizzled = false;
  static constexpr bool kUnrolled = true;

  using Sums = Pack<Sum, kSums>;
  using Step = Pack<T, kItems>;
  using A = Pack<Step, KPack>;
  using B = A;

  template <class Layout>
  static KS_INLINE A load_a(const char* stage, int first, int k, int lane) {
    const int own = first + lane % 16, from = k + lane / 16 % kSets * (KPack * kItems);
    if constexpr (Layout::kKMajor) {
      return *reinterpret_cast<const A*>(Layout::element(stage, own, from));
    } else {
      A operand;
#pragma unroll
      for (int i = 0; i < KPack * kItems; ++i) {
        operand.item[i / kItems].item[i % kItems] = *Layout::element(stage, from + i, own);
      }
      return operand;
    }
  }
  template <class Layout>
  static KS_INLINE B load_b(const char* stage, int first, int k, int lane) {
    return load_a<Layout>(stage, first, k, lane);
  }

#ifdef KS_MFMA
  template <class Vector>
  static KS_INLINE Vector step(Step a, Step b, Vector c) {
    if constexpr (kSame<T, f16>) {
      return __builtin_amdgcn_mfma_f32_16x16x16f16(as_vector<_Float16>(a), as_vector<_Float16>(b),
                                                   c, 0, 0, 0);
    } else if constexpr (kSame<T, bf16>) {
      return __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(as_vector<i16>(a), as_vector<i16>(b), c, 0,
                                                       0, 0);
    } else if constexpr (kSame<T, f32>) {
      return __builtin_amdgcn_mfma_f32_16x16x4f32(a.item[0], b.item[0], c, 0, 0, 0);
    } else {
#ifdef __gfx90a__
      return __builtin_amdgcn_mfma_i32_16x16x16i8(bit_cast<i32>(a), bit_cast<i32>(b), c, 0, 0, 0);
#else
      return __builtin_amdgcn_mfma_i32_16x16x32_i8(bit_cast<i64>(a), bit_cast<i64>(b), c, 0, 0, 0);
#endif
    }
  }
#else
#ifdef __GFX11__
#define KS_WMMA_OF(types) __builtin_amdgcn_wmma_##types##_w32
#else
#define KS_WMMA_OF(types) __builtin_amdgcn_wmma_##types##_w32_gfx12
#endif
  template <class Vector>
  static KS_INLINE Vector step(Step a, Step b, Vector c) {
    if constexpr (kSame<T, f16>) {
      return KS_WMMA_OF(f32_16x16x16_f16)(as_vector<_Float16>(a), as_vector<_Float16>(b), c);
    } else if constexpr (kSame<T, bf16>) {
      return KS_WMMA_OF(f32_16x16x16_bf16)(as_vector<i16>(a), as_vector<i16>(b), c);
    } else {
      // Both operands are signed, and the sums wrap.
      return KS_WMMA_OF(i32_16x16x16_iu8)(true, as_vector<i32>(a), true, as_vector<i32>(b), c,
                                          false);
    }
  }
#endif

  static KS_INLINE void multiply(Sums& sums, const A& a, const B& b) {
    auto vector = as_vector<Sum>(sums);
#pragma unroll
    for (int i = 0; i < KPack; ++i) vector = step(a.item[i], b.item[i], vector);
    sums = bit_cast<Sums>(vector);
  }

  template <class LayoutA>
  static KS_INLINE int row(int lane, int i) {
    return kSets == 1 ? 2 * i + lane / 16 : lane / 16 * kSums + i;
  }
  template <class LayoutB>
  static KS_INLINE int column(int lane, int) {
    return lane % 16;
  }
};

}  // namespace ks
#endif
