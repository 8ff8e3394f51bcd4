// The kernels that fill, check and time, for every back end. They follow `types.h` and
// `check_arguments.hpp` in one text, and work with any grid and any block up to kBlockSize.

using namespace ks;
using namespace ksweep::device;

#define FOR_EACH(i, count)                                              \
  for (i64 i = i64{blockIdx.x} * blockDim.x + threadIdx.x; i < (count); \
       i += i64{gridDim.x} * blockDim.x)

enum Type { kF16, kBf16, kF32, kF64, kI8, kI16, kI32, kI64, kU8, kU16, kU32, kU64 };

struct alignas(16) Word {
  u64 low, high;
};

KS_INLINE u64 mix(u64 x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ull;
  x = (x ^ x >> 27) * 0x94d049bb133111ebull;
  return x ^ x >> 31;
}

KS_INLINE u64 random_bits(u64 seed, i64 offset) {
  return mix(seed + offset * 0x9e3779b97f4a7c15ull);
}

KS_INLINE int bytes_of(int type) {
  return type >= kI8 ? 1 << type % 4 : type <= kBf16 ? 2 : type == kF32 ? 4 : 8;
}

KS_INLINE u64 load_bits(const void* data, i64 at, int bytes) {
  if (bytes == 4) return static_cast<const u32*>(data)[at];
  if (bytes == 2) return static_cast<const u16*>(data)[at];
  return bytes == 8 ? static_cast<const u64*>(data)[at] : static_cast<const u8*>(data)[at];
}

KS_INLINE void store_bits(void* data, i64 at, int bytes, u64 bits) {
  if (bytes == 1) static_cast<u8*>(data)[at] = bits;
  if (bytes == 2) static_cast<u16*>(data)[at] = bits;
  if (bytes == 4) static_cast<u32*>(data)[at] = bits;
  if (bytes == 8) static_cast<u64*>(data)[at] = bits;
}

KS_INLINE f64 value_of(u64 bits, int type) {
  if (type == kF32) return bit_cast<f32>(static_cast<u32>(bits));
  if (type == kF16) return to_f32(f16{static_cast<u16>(bits)});
  if (type == kBf16) return to_f32(bf16{static_cast<u16>(bits)});
  if (type == kF64) return bit_cast<f64>(bits);
  if (type >= kU8) return bits;
  const int unused = 64 - 8 * bytes_of(type);
  return static_cast<i64>(bits << unused) >> unused;
}

KS_INLINE u64 uniform(u64 random, int type, f64 low, f64 high) {
  if (type >= kI8) {
    const u64 count = static_cast<u64>(high - low) + 1;
    return static_cast<i64>(low) + (count == 0 ? random : random % count);
  }
  const f64 value = low + (high - low) * (static_cast<f64>(random >> 11) * 0x1p-53);
  if (type == kF64) return bit_cast<u64>(value);
  if (type == kF32) return bit_cast<u32>(static_cast<f32>(value));
  return type == kF16 ? cast<f16>(value).bits : cast<bf16>(value).bits;
}

// A signalling NaN: arithmetic on it gives other bits, so even `x += 0` shows as a change.
KS_INLINE u64 poison(int type) {
  if (type >= kI8) return 0xa5a5a5a5a5a5a5a5ull;
  if (type <= kBf16) return type == kF16 ? 0x7d5a : 0x7f9a;
  return type == kF32 ? 0x7fa5a5a5 : 0x7ff5a5a5a5a5a5a5ull;
}

KS_INLINE i64 offset_of(const View& view, i64 index) {
  i64 offset = 0;
#pragma unroll
  for (int axis = 7; axis > 0; --axis) {
    if (axis >= view.axes) continue;
    offset += index % view.size[axis] * view.stride[axis];
    index /= view.size[axis];
  }
  return offset + index * view.stride[0];
}

// One atomic for each block: one for each thread would take longer than the comparison.
template <class T, class Combine>
KS_INLINE T over_block(T value, Combine combine) {
  __shared__ T values[kBlockSize];
  __syncthreads();
  values[threadIdx.x] = value;
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half)
      values[threadIdx.x] = combine(values[threadIdx.x], values[threadIdx.x + half]);
  }
  return values[0];
}

KS_INLINE void report_max(Count* to, Count value) {
  value = over_block(value, [](Count a, Count b) { return a > b ? a : b; });
  if (threadIdx.x == 0 && value != 0) atomicMax(to, value);
}

template <class T>
KS_INLINE void report_sum(T* to, T value) {
  value = over_block(value, [](T a, T b) { return a + b; });
  if (threadIdx.x == 0 && value != 0) atomicAdd(to, value);
}

// Fills the guard bands and the gaps. Around an input they are poison, so that reading them spoils
// the result. Around an output they are random, so that nothing a kernel writes leaves them as they
// were.
extern "C" __global__ void ks_pad(void* image, Bands bands, int type, u64 seed, int poisoned) {
  const i64 skipped = bands.whole ? 0 : bands.end - bands.begin;
  FOR_EACH(i, bands.total - skipped) {
    const i64 at = i < bands.begin ? i : i + skipped;
    const u64 random = random_bits(seed, at);
    const u64 bits = type >= kI8 ? random : poisoned ? poison(type) : uniform(random, type, -1, 1);
    store_bits(image, at, bands.element_bytes, bits);
  }
}

extern "C" __global__ void ks_fill(void* data, View view, u64 seed, f64 low, f64 high) {
  FOR_EACH(i, view.elements) {
    const i64 at = offset_of(view, i);
    store_bits(data, at, bytes_of(view.type), uniform(random_bits(seed, at), view.type, low, high));
  }
}

// Integers have no NaN, so once the right values are known, their poison is made to differ from
// those.
extern "C" __global__ void ks_poison(void* data, View view, const void* unlike) {
  const int bytes = bytes_of(view.type);
  FOR_EACH(i, view.elements) {
    const i64 at = offset_of(view, i);
    store_bits(data, at, bytes, poison(view.type) ^ (unlike ? load_bits(unlike, at, bytes) : 0));
  }
}

extern "C" __global__ void ks_copy_elements(void* to, const void* from, View view) {
  const int bytes = bytes_of(view.type);
  FOR_EACH(i, view.elements) {
    const i64 at = offset_of(view, i);
    store_bits(to, at, bytes, load_bits(from, at, bytes));
  }
}

extern "C" __global__ void ks_compare(Report* report, const void* got, const void* expected,
                                      const void* initial, View view, f64 absolute, f64 relative) {
  const int bytes = bytes_of(view.type);
  const f64 infinity = bit_cast<f64>(0x7ff0000000000000ull);
  Count wrong = 0, not_a_number = 0, untouched = 0, worst = 0;
  f64 max_error = 0, max_ratio = 0, sum_of_squares = 0;
  FOR_EACH(i, view.elements) {
    const i64 at = offset_of(view, i);
    const u64 got_bits = load_bits(got, at, bytes), expected_bits = load_bits(expected, at, bytes);
    const f64 x = value_of(got_bits, view.type), y = value_of(expected_bits, view.type);
    const bool finite = fabs(y) < infinity;
    if (finite) sum_of_squares += y * y;
    f64 error = x == y ? 0 : fabs(x - y);  // Matching infinities are equal.
    if (error != error) error = infinity;
    // Large 64-bit integers can differ and still give one double.
    if (view.type >= kI8 && got_bits != expected_bits && error < 1) error = 1;
    const f64 allowed = finite ? absolute + relative * fabs(y) : 0;
    if (error > max_error) max_error = error;
    if (error > 0 && !(error <= max_ratio * allowed)) max_ratio = fmax(max_ratio, error / allowed);
    // Comparing the reference with itself surveys it.
    if (error <= allowed && got != expected) continue;
    untouched += got_bits == load_bits(initial, at, bytes);
    if (error <= allowed) continue;
    ++wrong;
    not_a_number += x != x;
    const u64 rank = bit_cast<u32>(static_cast<f32>(allowed > 0 ? error / allowed : error)) >> 7;
    const u64 candidate = rank << kIndexBits | (~at & ((1ull << kIndexBits) - 1));
    if (candidate > worst) worst = candidate;
  }
  report_max(&report->max_error, bit_cast<u64>(max_error));
  report_max(&report->max_ratio, bit_cast<u64>(max_ratio));
  if (got == expected) report_sum(&report->sum_of_squares, sum_of_squares);
  if (untouched != 0) atomicAdd(&report->untouched, untouched);
  if (wrong == 0) return;
  atomicAdd(&report->wrong, wrong);
  atomicAdd(&report->not_a_number, not_a_number);
  atomicMax(&report->worst, worst);
}

extern "C" __global__ void ks_find_changes(Report* report, const Word* live, const Word* initial,
                                           Bands bands) {
  const int per_word = sizeof(Word) / bands.element_bytes;
  const i64 first_skipped = bands.begin / per_word;
  const i64 skipped = bands.whole ? 0 : bands.end / per_word - first_skipped;
  Count inside = 0, outside = 0, first_inside = 0, first_outside = 0;
  FOR_EACH(i, bands.total / per_word - skipped) {
    const i64 word = i < first_skipped ? i : i + skipped;
    const Word now = live[word], before = initial[word];
    if (now.low == before.low && now.high == before.high) continue;
    for (i64 at = word * per_word; at < (word + 1) * per_word; ++at) {
      if (load_bits(live, at, bands.element_bytes) == load_bits(initial, at, bands.element_bytes))
        continue;
      if (at < bands.begin || at >= bands.end) {
        if (outside++ == 0) first_outside = ~at;
      } else if (bands.whole && inside++ == 0) {
        first_inside = ~at;
      }
    }
  }
  if (inside + outside == 0) return;
  atomicAdd(&report->changed[0], inside);
  atomicAdd(&report->changed[1], outside);
  atomicMax(&report->first_changed[0], first_inside);
  atomicMax(&report->first_changed[1], first_outside);
}

extern "C" __global__ void ks_checksum(Report* report, const Word* words, i64 count) {
  Count sum = 0;
  FOR_EACH(i, count) {
    const Word word = words[i];
    sum += mix(random_bits(word.low, i) ^ word.high);
  }
  report_sum(&report->checksum, sum);
}

// Empties the cache by reading zeros. Writing them would leave dirty lines, which the timed kernel
// would then pay to write back.
extern "C" __global__ void ks_flush(Word* zeros, i64 count) {
  u64 any = 0;
  FOR_EACH(i, count) {
    const Word word = zeros[i];
    any |= word.low | word.high;
  }
  if (any != 0) zeros[0].low = 0;
}

extern "C" __global__ void ks_known_answer(u32* answers, i64 count) {
  FOR_EACH(i, count) answers[i] = known_answer(i);
}

extern "C" __global__ void ks_nothing() {}

// Holds the stream until the host has queued a timing and raises the flag. It gives way
// after a second or two, in case the host is itself waiting for room in the queue.
extern "C" __global__ void ks_gate(const volatile int* flag) {
  const i64 start = clock64();
  while (*flag == 0 && clock64() - start < 3000000000ll) {
  }
}
