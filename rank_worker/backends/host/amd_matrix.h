// AMD's matrix instructions, lane by lane, under the names of the compiler's built-in functions.
// It follows the prelude where the host stands in for such a GPU.
//
// Each lane lays its operands into whole matrices, waits for the wave, and works out its own sums.

namespace ksweep::host {

struct BFloat16 {
  unsigned short bits;
  operator float() const { return __uint_as_float(unsigned{bits} << 16); }
};

// The k of a lane's i-th value, of `Depth` in all.
template <class Item, int Depth>
int k_held(int lane, int i) {
#if defined(__GFX11__)
  return i;
#elif defined(__GFX12__)
  constexpr int kRun = 8 / sizeof(Item);
  return i / kRun * 2 * kRun + lane / 16 * kRun + i % kRun;
#else
  return lane / 16 * (Depth / 4) + i;
#endif
}

inline int row_held(int lane, int i) {
#ifdef __GFX11__
  return 2 * i + lane / 16;
#else
  return lane / 16 * (256 / warpSize) + i;
#endif
}

template <class Item, class Sum, int Depth, class Operand, class Sums>
__attribute__((noinline)) Sums matrix_step(Operand a, Operand b, Sums sums) {
#ifdef __GFX11__
  constexpr int kCopies = 2;  // The halves of the wave must hold the same.
#else
  constexpr int kCopies = 1;
#endif
  constexpr int kItems = kCopies * 16 * Depth / warpSize;
  static_assert(sizeof a == kItems * sizeof(Item) && sizeof sums * warpSize == 256 * sizeof(Sum));
  // A lane may reach the next instruction while others are still reading this one's operands.
  static Sum rows[2][kCopies][16][Depth], columns[2][kCopies][16][Depth];
  static int turns[warpSize];
  const int lane = __lane_id(), turn = turns[lane] ^= 1, copy = lane / 16 % kCopies;
  for (int i = 0; i < kItems; ++i) {
    const int k = k_held<Item, Depth>(lane, i);
    rows[turn][copy][lane % 16][k] = reinterpret_cast<const Item*>(&a)[i];
    columns[turn][copy][lane % 16][k] = reinterpret_cast<const Item*>(&b)[i];
  }
  if (__popcll(ksweep_context.exchange(0)->active) != warpSize) __trap();
  if (kCopies > 1 && lane == 0) {
    const auto differ = [](const auto* two) { return __builtin_memcmp(two, two + 1, sizeof *two); };
    if (differ(rows[turn]) || differ(columns[turn])) __trap();
  }
  for (int i = 0; i < 256 / warpSize; ++i) {
    Sum sum = 0;
    for (int k = 0; k < Depth; ++k)
      sum += rows[turn][0][row_held(lane, i)][k] * columns[turn][0][lane % 16][k];
    sums[i] += sum;
  }
  return sums;
}

// The forms that broadcast between lanes, take unsigned bytes or saturate are not emulated.
#define KSWEEP_MFMA(Item, Sum, depth, a, b, c, cbsz, abid, blgp)                      \
  ({                                                                                  \
    static_assert(((cbsz) | (abid) | (blgp)) == 0, "the host emulates no broadcast"); \
    ksweep::host::matrix_step<Item, Sum, depth>(a, b, c);                             \
  })
#define KSWEEP_WMMA(Item, ...) ksweep::host::matrix_step<Item, float, 16>(__VA_ARGS__)
#define KSWEEP_WMMA_I8(a_signed, a, b_signed, b, c, clamps)                                      \
  ({                                                                                             \
    static_assert((a_signed) && (b_signed) && !(clamps), "the host emulates only signed bytes"); \
    ksweep::host::matrix_step<signed char, int, 16>(a, b, c);                                    \
  })

// clang-format off
#if defined(__GFX11__)
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(...) KSWEEP_WMMA(_Float16, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(...) KSWEEP_WMMA(ksweep::host::BFloat16, __VA_ARGS__)
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32 KSWEEP_WMMA_I8
#elif defined(__GFX12__)
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(...) KSWEEP_WMMA(_Float16, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(...) KSWEEP_WMMA(ksweep::host::BFloat16, __VA_ARGS__)
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12 KSWEEP_WMMA_I8
#else
#define __builtin_amdgcn_mfma_f32_16x16x16f16(...) KSWEEP_MFMA(_Float16, float, 16, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(...) KSWEEP_MFMA(ksweep::host::BFloat16, float, 16, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x4f32(...) KSWEEP_MFMA(float, float, 4, __VA_ARGS__)
#ifdef __gfx90a__
#define __builtin_amdgcn_mfma_i32_16x16x16i8(...) KSWEEP_MFMA(signed char, int, 16, __VA_ARGS__)
#else
#define __builtin_amdgcn_mfma_i32_16x16x32_i8(...) KSWEEP_MFMA(signed char, int, 32, __VA_ARGS__)
#endif
#endif
// clang-format on

}  // namespace ksweep::host
