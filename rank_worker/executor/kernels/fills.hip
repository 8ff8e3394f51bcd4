// The kernels that fill buffers.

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
