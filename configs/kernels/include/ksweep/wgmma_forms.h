// The text of the wgmma instruction, for each width and type. The instruction names each of its
// registers, and asm can only count them by hand.
#pragma once

#include "stage.h"

#ifdef KS_HOPPER
namespace ks {

// The names of the sums.
#define KS_NAMES_16 "%0, %1, %2, %3, %4, %5, %6, %7"
#define KS_NAMES_32 KS_NAMES_16 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define KS_NAMES_48 KS_NAMES_32 ", %16, %17, %18, %19, %20, %21, %22, %23"
#define KS_NAMES_64 KS_NAMES_48 ", %24, %25, %26, %27, %28, %29, %30, %31"
#define KS_NAMES_80 KS_NAMES_64 ", %32, %33, %34, %35, %36, %37, %38, %39"
#define KS_NAMES_96 KS_NAMES_80 ", %40, %41, %42, %43, %44, %45, %46, %47"
#define KS_NAMES_112 KS_NAMES_96 ", %48, %49, %50, %51, %52, %53, %54, %55"
#define KS_NAMES_128 KS_NAMES_112 ", %56, %57, %58, %59, %60, %61, %62, %63"
#define KS_NAMES_144 KS_NAMES_128 ", %64, %65, %66, %67, %68, %69, %70, %71"
#define KS_NAMES_160 KS_NAMES_144 ", %72, %73, %74, %75, %76, %77, %78, %79"
#define KS_NAMES_176 KS_NAMES_160 ", %80, %81, %82, %83, %84, %85, %86, %87"
#define KS_NAMES_192 KS_NAMES_176 ", %88, %89, %90, %91, %92, %93, %94, %95"
#define KS_NAMES_208 KS_NAMES_192 ", %96, %97, %98, %99, %100, %101, %102, %103"
#define KS_NAMES_224 KS_NAMES_208 ", %104, %105, %106, %107, %108, %109, %110, %111"
#define KS_NAMES_240 KS_NAMES_224 ", %112, %113, %114, %115, %116, %117, %118, %119"
#define KS_NAMES_256 KS_NAMES_240 ", %120, %121, %122, %123, %124, %125, %126, %127"

// The sums as operands, with the constraint `as`.
#define KS_4(as, i) as(item[i]), as(item[i + 1]), as(item[i + 2]), as(item[i + 3])
#define KS_8(as, i) KS_4(as, i), KS_4(as, i + 4)
#define KS_SUMS_16(as) KS_8(as, 0)
#define KS_SUMS_32(as) KS_SUMS_16(as), KS_8(as, 8)
#define KS_SUMS_48(as) KS_SUMS_32(as), KS_8(as, 16)
#define KS_SUMS_64(as) KS_SUMS_48(as), KS_8(as, 24)
#define KS_SUMS_80(as) KS_SUMS_64(as), KS_8(as, 32)
#define KS_SUMS_96(as) KS_SUMS_80(as), KS_8(as, 40)
#define KS_SUMS_112(as) KS_SUMS_96(as), KS_8(as, 48)
#define KS_SUMS_128(as) KS_SUMS_112(as), KS_8(as, 56)
#define KS_SUMS_144(as) KS_SUMS_128(as), KS_8(as, 64)
#define KS_SUMS_160(as) KS_SUMS_144(as), KS_8(as, 72)
#define KS_SUMS_176(as) KS_SUMS_160(as), KS_8(as, 80)
#define KS_SUMS_192(as) KS_SUMS_176(as), KS_8(as, 88)
#define KS_SUMS_208(as) KS_SUMS_192(as), KS_8(as, 96)
#define KS_SUMS_224(as) KS_SUMS_208(as), KS_8(as, 104)
#define KS_SUMS_240(as) KS_SUMS_224(as), KS_8(as, 112)
#define KS_SUMS_256(as) KS_SUMS_240(as), KS_8(as, 120)

// The numbers of the seven operands after the sums.
#define KS_AFTER_16 8, 9, 10, 11, 12, 13, 14
#define KS_AFTER_32 16, 17, 18, 19, 20, 21, 22
#define KS_AFTER_48 24, 25, 26, 27, 28, 29, 30
#define KS_AFTER_64 32, 33, 34, 35, 36, 37, 38
#define KS_AFTER_80 40, 41, 42, 43, 44, 45, 46
#define KS_AFTER_96 48, 49, 50, 51, 52, 53, 54
#define KS_AFTER_112 56, 57, 58, 59, 60, 61, 62
#define KS_AFTER_128 64, 65, 66, 67, 68, 69, 70
#define KS_AFTER_144 72, 73, 74, 75, 76, 77, 78
#define KS_AFTER_160 80, 81, 82, 83, 84, 85, 86
#define KS_AFTER_176 88, 89, 90, 91, 92, 93, 94
#define KS_AFTER_192 96, 97, 98, 99, 100, 101, 102
#define KS_AFTER_208 104, 105, 106, 107, 108, 109, 110
#define KS_AFTER_224 112, 113, 114, 115, 116, 117, 118
#define KS_AFTER_240 120, 121, 122, 123, 124, 125, 126
#define KS_AFTER_256 128, 129, 130, 131, 132, 133, 134

#define KS_WGMMA(width, types, as, flag, operands, ...)                               \
  asm volatile("{.reg .pred adds; setp.ne.b32 adds, %" #flag                          \
               ", 0;"                                                                 \
               "wgmma.mma_async.sync.aligned.m64n" #width types " {" KS_NAMES_##width \
               "}, " operands ";}"                                                    \
               : KS_SUMS_##width(as)                                                  \
               : "r"(int{adds}), __VA_ARGS__);

#define KS_WGMMA_16_BITS(width, ...)                        \
  if constexpr (kSame<A, f16>) {                            \
    KS_WGMMA(width, "k16.f32.f16.f16", "+f", __VA_ARGS__)   \
  } else {                                                  \
    KS_WGMMA(width, "k16.f32.bf16.bf16", "+f", __VA_ARGS__) \
  }

// These types cannot be transposed.
#define KS_WGMMA_OTHER_REALS(width, ...)                       \
  if constexpr (kSame<A, f32>) {                               \
    KS_WGMMA(width, "k8.f32.tf32.tf32", "+f", __VA_ARGS__)     \
  } else if constexpr (kSame<A, f8e4m3> && kSame<B, f8e4m3>) { \
    KS_WGMMA(width, "k32.f32.e4m3.e4m3", "+f", __VA_ARGS__)    \
  } else if constexpr (kSame<A, f8e4m3> && kSame<B, f8e5m2>) { \
    KS_WGMMA(width, "k32.f32.e4m3.e5m2", "+f", __VA_ARGS__)    \
  } else if constexpr (kSame<A, f8e5m2> && kSame<B, f8e4m3>) { \
    KS_WGMMA(width, "k32.f32.e5m2.e4m3", "+f", __VA_ARGS__)    \
  } else {                                                     \
    static_assert(kSame<A, f8e5m2> && kSame<B, f8e5m2>);       \
    KS_WGMMA(width, "k32.f32.e5m2.e5m2", "+f", __VA_ARGS__)    \
  }

// One step of k for 64 x `Width` sums, of which `item` is a lane's share. Unless it `adds`, the
// product replaces the sums. `a` and `b` describe operands in shared memory, or `a` is in
// registers.
template <int Width>
struct Wgmma;

#define KS_WGMMA_FORMS(width, flag, n1, n2, n3, n4, n5, n6)                                      \
  template <>                                                                                    \
  struct Wgmma<width> {                                                                          \
    template <class A, class B, int TransA, int TransB, class Sum>                               \
    static KS_INLINE void from_shared(Sum* item, u64 a, u64 b, bool adds) {                      \
      if constexpr (kSame<A, i8>) {                                                              \
        KS_WGMMA(width, "k32.s32.s8.s8", "+r", flag, "%" #n1 ", %" #n2 ", adds", "l"(a), "l"(b)) \
      } else if constexpr (sizeof(A) == 2) {                                                     \
        KS_WGMMA_16_BITS(width, flag, "%" #n1 ", %" #n2 ", adds, 1, 1, %" #n3 ", %" #n4, "l"(a), \
                         "l"(b), "n"(TransA), "n"(TransB))                                       \
      } else {                                                                                   \
        KS_WGMMA_OTHER_REALS(width, flag, "%" #n1 ", %" #n2 ", adds, 1, 1", "l"(a), "l"(b))      \
      }                                                                                          \
    }                                                                                            \
    template <class A, int TransB>                                                               \
    static KS_INLINE void from_registers(f32* item, const u32* a, u64 b, bool adds) {            \
      KS_WGMMA_16_BITS(width, flag,                                                              \
                       "{%" #n1 ", %" #n2 ", %" #n3 ", %" #n4 "}, %" #n5 ", adds, 1, 1, %" #n6,  \
                       "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "n"(TransB))          \
    }                                                                                            \
  };

// Each of these two steps lets the preprocessor expand an argument.
#define KS_WGMMA_NUMBERED(...) KS_WGMMA_FORMS(__VA_ARGS__)
#define KS_WGMMA_NAMED(width) KS_WGMMA_NUMBERED(width, KS_AFTER_##width)

// Each width costs time to compile, so a kernel that needs another multiple of 16 defines it.
#define KS_DEFINE_WGMMA(width) KS_WGMMA_NAMED(width)
KS_DEFINE_WGMMA(64)
KS_DEFINE_WGMMA(128)
KS_DEFINE_WGMMA(192)
KS_DEFINE_WGMMA(256)

}  // namespace ks
#endif
