// The kernels that fill buffers, and that make other inputs from a problem's own.

KS_INLINE u64 uniform(u64 random, const Type& type, f64 low, f64 high) {
  if (!is_integer(type)) return bits_of_real(low + (high - low) * fraction(random), type);
  const u64 count = static_cast<u64>(high - low) + 1;
  return static_cast<i64>(low) + (count == 0 ? random : random % count);
}

// Poison marks what was never written. It is a signalling NaN, so even `x += 0` changes its bits.
KS_INLINE u64 poison(const Type& type) {
  if (is_integer(type)) return 0xa5a5a5a5a5a5a5a5ull;
  if (type.bytes == 1) return is_fnuz(type) ? 0x80 : 0xff;
  if (type.bytes == 2) return type.encoding == Type::f16 ? 0x7d5a : 0x7f9a;
  return type.encoding == Type::f32 ? 0x7fa5a5a5 : 0x7ff5a5a5a5a5a5a5ull;
}

// Fills the guard bands and the gaps. Around an input they are poison, so that reading them spoils
// the result. Around an output they are random, so that nothing a kernel writes leaves them as they
// were.
extern "C" __global__ void ks_pad(void* guarded, GuardLayout layout, Type type, u64 seed,
                                  int poisoned) {
  const i64 skipped = layout.whole ? 0 : layout.end - layout.begin;
  FOR_EACH(i, layout.total - skipped) {
    const i64 at = i < layout.begin ? i : i + skipped;
    const u64 random = random_bits(seed, at);
    const u64 bits = is_integer(type) ? random
                     : poisoned       ? poison(type)
                                      : uniform(random, type, -1, 1);
    store_bits(guarded, at, layout.element_bytes, bits);
  }
}

extern "C" __global__ void ks_fill(void* data, View view, u64 seed, f64 low, f64 high) {
  FOR_EACH(i, view.elements) {
    const i64 at = offset_of(view, i);
    store_bits(data, at, view.type.bytes, uniform(random_bits(seed, at), view.type, low, high));
  }
}

// Integers have no NaN, so once the right values are known, their poison is made to differ from
// those.
extern "C" __global__ void ks_poison(void* data, View view, const void* unlike) {
  const int bytes = view.type.bytes;
  FOR_EACH(i, view.elements) {
    const i64 at = offset_of(view, i);
    store_bits(data, at, bytes, poison(view.type) ^ (unlike ? load_bits(unlike, at, bytes) : 0));
  }
}

extern "C" __global__ void ks_copy_elements(void* to, const void* from, View view) {
  const int bytes = view.type.bytes;
  FOR_EACH(i, view.elements) {
    const i64 at = offset_of(view, i);
    store_bits(to, at, bytes, load_bits(from, at, bytes));
  }
}

KS_INLINE u64 perturbed(u64 bits, const Type& type, u64 random, const Change& change) {
  const f64 x = value_of(bits, type), signed_unit = 2 * fraction(random) - 1;
  if (is_integer(type)) {
    const int step = static_cast<int>(random % 3) - 1;
    return x + step < change.low || x + step > change.high ? bits : bits + step;
  }
  if (!is_finite(x) || (change.spare_whole && x == floor(x))) return bits;
  if (change.kind == Change::shrink) return bits_of_real(x * signed_unit, type);
  const f64 moved =
      x == 0 ? change.at_zero * signed_unit : x + x * (change.amount * signed_unit + change.shift);
  return bits_of_real(fmin(fmax(moved, change.low), change.high), type);
}

KS_INLINE f64 coarse_value(u64 random, const Change& change) {
  const bool spans_zero = change.low <= 0 && change.high >= 0;
  const f64 count = change.high - change.low + (spans_zero ? 0 : 1);
  const f64 multiple = change.low + floor(fraction(random) * count);
  return change.amount * (spans_zero && multiple >= 0 ? multiple + 1 : multiple);
}

extern "C" __global__ void ks_change(void* data, View view, Change change) {
  const int bytes = view.type.bytes;
  FOR_EACH(i, view.elements) {
    const i64 at = offset_of(view, i);
    const u64 random = random_bits(change.seed, at);
    u64 bits = load_bits(data, at, bytes);
    if (change.kind == Change::redraw) {
      if (fraction(mix(random)) < change.amount)
        bits = uniform(random, view.type, change.low, change.high);
    } else if (change.kind == Change::coarse) {
      const bool inside = i >= change.begin && i < change.end;
      bits = bits_of_real(inside ? coarse_value(random, change) : change.shift, view.type);
    } else if (change.kind == Change::widen) {
      const int unused = 64 - static_cast<int>(change.amount);
      // Signed values are symmetric about 0, so that their sums scale with the width.
      const u64 size = random << 1 >> 1 >> unused;
      bits = view.type.encoding == Type::unsigned_integer ? random >> unused
             : random >> 63 != 0                          ? 0 - size
                                                          : size;
    } else {
      bits = perturbed(bits, view.type, random, change);
    }
    store_bits(data, at, bytes, bits);
  }
}

// Replaces one input by another. What a kernel has overwritten stays, for the next check to find.
extern "C" __global__ void ks_swap(Word* current, const Word* from, const Word* to, i64 count) {
  FOR_EACH(i, count) {
    const Word now = current[i], before = from[i];
    if (now.low == before.low && now.high == before.high) current[i] = to[i];
  }
}

// A GPU does not clear shared memory between blocks, so the next kernel finds these words.
extern "C" __global__ void ks_dirty_shared(SharedPattern pattern, int words) {
  extern __shared__ u32 dirtied[];
  volatile u32* const shared = dirtied;
  for (int i = threadIdx.x; i < words; i += blockDim.x) shared[i] = pattern;
}
