// Element types under their manifest names, the same on every back end and without any header.
#pragma once

#define KS_INLINE __device__ inline __attribute__((always_inline))

namespace ks {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

// No name here is all capitals, since a family's macros reach this header.
template <class First, class Second>
constexpr bool kSame = false;
template <class Both>
constexpr bool kSame<Both, Both> = true;

template <class To, class From>
KS_INLINE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  union Both {
    From from;
    To to;
  };
  return Both{from}.to;
}

// The 16-bit types only store: convert with `cast`, and compute in f32.
struct f16 {
  u16 bits;
};
struct bf16 {
  u16 bits;
};

KS_INLINE f32 to_f32(f16 x) {
#ifdef __CUDA_ARCH__
  f32 wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
  return wide;
#else
  return static_cast<f32>(bit_cast<_Float16>(x.bits));
#endif
}

KS_INLINE f32 to_f32(bf16 x) { return bit_cast<f32>(u32{x.bits} << 16); }

// The fp8 types can only be read. The fnuz forms are those of AMD's MI300.
struct f8e4m3 {
  u8 bits;
};
struct f8e5m2 {
  u8 bits;
};
struct f8e4m3fnuz {
  u8 bits;
};
struct f8e5m2fnuz {
  u8 bits;
};

template <class Item>
constexpr bool kIsFp8 = kSame<Item, f8e4m3> || kSame<Item, f8e5m2> || kSame<Item, f8e4m3fnuz> ||
                        kSame<Item, f8e5m2fnuz>;

// It makes no subnormal f32 on the way, since a device may flush those to zero.
template <int kFractionBits, int kBias>
KS_INLINE f32 decode_fp8(u32 bits, bool is_nan) {
  const u32 size = bits & 0x7f;
  const f32 value = size >> kFractionBits == 0
                        ? size * (2.0f / (1 << (kBias + kFractionBits)))
                        : bit_cast<f32>((size << (23 - kFractionBits)) + ((127 - kBias) << 23));
  return bit_cast<f32>(is_nan ? 0x7fffffff : bit_cast<u32>(value) | (bits & 0x80) << 24);
}

KS_INLINE f32 to_f32(f8e4m3 x) { return decode_fp8<3, 7>(x.bits, (x.bits & 0x7f) == 0x7f); }
KS_INLINE f32 to_f32(f8e5m2 x) { return to_f32(f16{static_cast<u16>(x.bits << 8)}); }
KS_INLINE f32 to_f32(f8e4m3fnuz x) { return decode_fp8<3, 8>(x.bits, x.bits == 0x80); }
KS_INLINE f32 to_f32(f8e5m2fnuz x) { return decode_fp8<2, 16>(x.bits, x.bits == 0x80); }

KS_INLINE f16 to_f16(f32 x) {
#ifdef __CUDA_ARCH__
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return {bits};
#else
  return {bit_cast<u16>(static_cast<_Float16>(x))};
#endif
}

KS_INLINE bf16 to_bf16(f32 x) {
  const u32 bits = bit_cast<u32>(x);
  const u32 nearest_even = bits + 0x7fff + (bits >> 16 & 1);
  return {static_cast<u16>(x != x ? 0x7fff : nearest_even >> 16)};
}

template <class To, class From>
KS_INLINE To cast(From x) {
  if constexpr (kSame<To, From>) {
    return x;
  } else if constexpr (kSame<From, f16> || kSame<From, bf16> || kIsFp8<From>) {
    return cast<To>(to_f32(x));
  } else if constexpr (kSame<To, f16>) {
    return to_f16(static_cast<f32>(x));
  } else if constexpr (kSame<To, bf16>) {
    return to_bf16(static_cast<f32>(x));
  } else {
    return static_cast<To>(x);
  }
}

// Elements that move in one access, or in several of 16 bytes.
template <class Item, int kItems>
struct alignas(sizeof(Item) * kItems < 16 ? sizeof(Item) * kItems : 16) Pack {
  Item item[kItems];
};

}  // namespace ks
