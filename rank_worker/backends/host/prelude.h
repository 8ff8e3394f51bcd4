// The HIP device language on a CPU. It follows `context.hpp` at the start of every host build, and
// includes no header: even <cmath> would take longer than most kernels.

#define KSWEEP_HOST 1
#define KSWEEP_EXPORT extern "C" __attribute__((visibility("default")))

extern "C" {
__attribute__((visibility("protected"))) ksweep::host::Context ksweep_context;
}

#define __global__
#define __device__
#define __host__
#define __constant__ __attribute__((visibility("protected")))  // For a buffer's `symbol`.
#define __grid_constant__
// Blocks run one after another. Thread-local storage keeps all of a binary's shared variables in
// one place, where the executor can poison them.
#define __shared__ static thread_local __attribute__((used))
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

typedef decltype(sizeof 0) size_t;
using dim3 = ksweep::host::Index3;
static const dim3& threadIdx = ksweep_context.thread;
static const dim3& blockIdx = ksweep_context.block;
static const dim3& blockDim = ksweep_context.block_size;
static const dim3& gridDim = ksweep_context.grid_size;
constexpr int warpSize = KSWEEP_WAVE_SIZE;

#define KSWEEP_VECTORS(name, Item)                                                         \
  struct __align__(2 * sizeof(Item)) name##2 { Item x, y; };                               \
  struct name##3 { Item x, y, z; };                                                        \
  struct __align__(sizeof(Item) < 4 ? 4 * sizeof(Item) : 16) name##4 { Item x, y, z, w; }; \
  inline name##2 make_##name##2(Item x, Item y) { return {x, y}; }                         \
  inline name##3 make_##name##3(Item x, Item y, Item z) { return {x, y, z}; }              \
  inline name##4 make_##name##4(Item x, Item y, Item z, Item w) { return {x, y, z, w}; }
KSWEEP_VECTORS(char, signed char)
KSWEEP_VECTORS(uchar, unsigned char)
KSWEEP_VECTORS(short, short)
KSWEEP_VECTORS(ushort, unsigned short)
KSWEEP_VECTORS(int, int)
KSWEEP_VECTORS(uint, unsigned)
KSWEEP_VECTORS(longlong, long long)
KSWEEP_VECTORS(ulonglong, unsigned long long)
KSWEEP_VECTORS(float, float)
KSWEEP_VECTORS(double, double)

// Barriers and clocks.

inline void __syncthreads() { ksweep_context.barrier(0); }
inline int __syncthreads_count(int predicate) { return ksweep_context.barrier(predicate != 0); }
inline int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
inline int __syncthreads_and(int predicate) { return __syncthreads_count(!predicate) == 0; }
inline void __syncwarp(unsigned long long = 0) { ksweep_context.exchange(0); }
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}
inline void __trap() { __builtin_trap(); }
inline long long clock64() { return ksweep_context.clock(); }
extern "C" int printf(const char*, ...);

// Shuffles and votes.

inline int __lane_id() {
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warpSize;
}

// A lane whose source is missing or outside its group of `width` keeps its own value.
template <class Item>
Item ksweep_shuffle(Item value, int source, int width) {
  static_assert(sizeof value <= 8);
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  const auto* lanes = ksweep_context.exchange(bits);
  if (source >= 0 && source / width == __lane_id() / width && (lanes->active >> source & 1)) {
    __builtin_memcpy(&value, &lanes->value[source], sizeof value);
  }
  return value;
}

template <class Item>
Item __shfl(Item value, int lane, int width = warpSize) {
  return ksweep_shuffle(value, __lane_id() / width * width + (lane & (width - 1)), width);
}
template <class Item>
Item __shfl_up(Item value, int delta, int width = warpSize) {
  return ksweep_shuffle(value, __lane_id() - delta, width);
}
template <class Item>
Item __shfl_down(Item value, int delta, int width = warpSize) {
  return ksweep_shuffle(value, __lane_id() + delta, width);
}
template <class Item>
Item __shfl_xor(Item value, int mask, int width = warpSize) {
  const int source = __lane_id() ^ mask;
  return ksweep_shuffle(value, source, source < __lane_id() ? warpSize : width);
}

inline unsigned long long __ballot(int predicate) {
  const auto* lanes = ksweep_context.exchange(predicate != 0);
  unsigned long long votes = 0;
  for (int lane = 0; lane < warpSize; ++lane) votes |= (lanes->value[lane] & 1) << lane;
  return votes & lanes->active;
}
inline int __any(int predicate) { return __ballot(predicate) != 0; }
inline int __all(int predicate) { return __ballot(!predicate) == 0; }

#define __shfl_sync(mask, ...) __shfl(__VA_ARGS__)
#define __shfl_up_sync(mask, ...) __shfl_up(__VA_ARGS__)
#define __shfl_down_sync(mask, ...) __shfl_down(__VA_ARGS__)
#define __shfl_xor_sync(mask, ...) __shfl_xor(__VA_ARGS__)
#define __ballot_sync(mask, predicate) __ballot(predicate)
#define __any_sync(mask, predicate) __any(predicate)
#define __all_sync(mask, predicate) __all(predicate)

// Atomics: a thread gives way only at a barrier or a shuffle, so plain code is atomic.

#define KSWEEP_ATOMIC(name, result)                  \
  template <class Item>                              \
  Item name(Item* address, decltype(Item{}) value) { \
    const Item old = *address;                       \
    *address = result;                               \
    return old;                                      \
  }
KSWEEP_ATOMIC(atomicAdd, old + value)
KSWEEP_ATOMIC(atomicSub, old - value)
KSWEEP_ATOMIC(atomicExch, value)
KSWEEP_ATOMIC(atomicMin, value < old ? value : old)
KSWEEP_ATOMIC(atomicMax, value > old ? value : old)
KSWEEP_ATOMIC(atomicAnd, old& value)
KSWEEP_ATOMIC(atomicOr, old | value)
KSWEEP_ATOMIC(atomicXor, old ^ value)
KSWEEP_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
KSWEEP_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)

template <class Item>
Item atomicCAS(Item* address, decltype(Item{}) expected, decltype(Item{}) value) {
  const Item old = *address;
  if (old == expected) *address = value;
  return old;
}

// Mathematics. The declarations match the C library's, which a kernel may still include.

#define KSWEEP_UNARY(name)                  \
  extern "C" float name##f(float) noexcept; \
  extern "C" double name(double) noexcept;
#define KSWEEP_BINARY(name)                        \
  extern "C" float name##f(float, float) noexcept; \
  extern "C" double name(double, double) noexcept;
// clang-format off
KSWEEP_UNARY(sqrt) KSWEEP_UNARY(cbrt) KSWEEP_UNARY(fabs) KSWEEP_UNARY(erf) KSWEEP_UNARY(erfc)
KSWEEP_UNARY(exp) KSWEEP_UNARY(exp2) KSWEEP_UNARY(exp10) KSWEEP_UNARY(expm1)
KSWEEP_UNARY(log) KSWEEP_UNARY(log2) KSWEEP_UNARY(log10) KSWEEP_UNARY(log1p)
KSWEEP_UNARY(sin) KSWEEP_UNARY(cos) KSWEEP_UNARY(tan)
KSWEEP_UNARY(asin) KSWEEP_UNARY(acos) KSWEEP_UNARY(atan)
KSWEEP_UNARY(sinh) KSWEEP_UNARY(cosh) KSWEEP_UNARY(tanh)
KSWEEP_UNARY(floor) KSWEEP_UNARY(ceil) KSWEEP_UNARY(trunc) KSWEEP_UNARY(round)
KSWEEP_UNARY(rint) KSWEEP_UNARY(nearbyint)
KSWEEP_BINARY(pow) KSWEEP_BINARY(fmin) KSWEEP_BINARY(fmax) KSWEEP_BINARY(fmod)
KSWEEP_BINARY(atan2) KSWEEP_BINARY(hypot) KSWEEP_BINARY(copysign)
    // clang-format on
    extern "C" float fmaf(float, float, float) noexcept;
extern "C" double fma(double, double, double) noexcept;

#define INFINITY (__builtin_inff())
#define NAN (__builtin_nanf(""))
#define __expf(x) expf(x)
#define __logf(x) logf(x)
#define __log2f(x) log2f(x)
#define __sinf(x) sinf(x)
#define __cosf(x) cosf(x)
#define __sincosf(...) sincosf(__VA_ARGS__)
#define __powf(x, y) powf(x, y)

extern "C" inline float rsqrtf(float x) noexcept { return 1 / sqrtf(x); }
extern "C" inline double rsqrt(double x) noexcept { return 1 / sqrt(x); }
extern "C" void sincosf(float, float*, float*) noexcept;
extern "C" void sincos(double, double*, double*) noexcept;
inline float __fadd_rn(float x, float y) { return x + y; }
inline float __fmul_rn(float x, float y) { return x * y; }
inline float __fsqrt_rn(float x) { return sqrtf(x); }
inline float __fdividef(float x, float y) { return x / y; }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }

template <class First, class Second>
constexpr auto min(First a, Second b) {
  return b < a || a != a ? b : a;
}
template <class First, class Second>
constexpr auto max(First a, Second b) {
  return b > a || a != a ? b : a;
}
template <class Item>
constexpr Item abs(Item x) {
  return x < 0 ? -x : x;
}
template <class Item>
bool isnan(Item x) {
  return __builtin_isnan(x);
}
template <class Item>
bool isinf(Item x) {
  return __builtin_isinf(x);
}
template <class Item>
bool isfinite(Item x) {
  return __builtin_isfinite(x);
}
template <class Item>
Item __ldg(const Item* address) {
  return *address;
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline unsigned __umulhi(unsigned a, unsigned b) { return 1ull * a * b >> 32; }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

// Entries. `::name` finds the kernel if the source defines one, and else the declaration that
// `signature_probe` adds.

struct ksweep_absent;

namespace ksweep::host {

template <int... Index>
struct Indices {};
template <int Count, int... Index>
struct Counting : Counting<Count - 1, Count - 1, Index...> {};
template <int... Index>
struct Counting<0, Index...> : Indices<Index...> {};

template <class... Parameter, int... Index>
inline void call(void (*kernel)(Parameter...), void** arguments, Indices<Index...>) {
  kernel(*static_cast<Parameter*>(arguments[Index])...);
}

template <class... Parameter>
constexpr long kSizes[] = {sizeof(Parameter)..., 0};

template <auto Kernel, class... Parameter>
constexpr Entry entry(void (*)(Parameter...)) {
  return {[](void** arguments) { call(Kernel, arguments, Counting<sizeof...(Parameter)>{}); },
          sizeof...(Parameter), kSizes<Parameter...>};
}
template <auto Kernel>
constexpr Entry entry(int (*)(ksweep_absent*)) {
  return {};
}

// A kernel in an unnamed namespace does not hide that declaration, so it must be preferred to it.
template <class... Parameter>
constexpr auto preferred(void (*kernel)(Parameter...), int) {
  return kernel;
}
constexpr auto preferred(int (*absent)(ksweep_absent*), long) { return absent; }

// This file must also build as C++17, which has no `requires`.
template <class Probe>
constexpr auto is_callable(Probe probe, int) -> decltype(probe(0), true) {
  return true;
}
template <class Probe>
constexpr bool is_callable(Probe, long) {
  return false;
}

}  // namespace ksweep::host

#define KSWEEP_ENTRY(name)                                                                     \
  static_assert(                                                                               \
      ksweep::host::is_callable([](auto ksweep_zero) -> decltype(void(ksweep::host::preferred( \
                                                         &::name, ksweep_zero))) {},           \
                                0),                                                            \
      "the entry '" #name                                                                      \
      "' is ambiguous: it is overloaded, or a template without its arguments");                \
  KSWEEP_EXPORT const ksweep::host::Entry ksweep_entry_##name =                                \
      ksweep::host::entry<ksweep::host::preferred(&::name, 0)>(                                \
          ksweep::host::preferred(&::name, 0));
