// The kernel that makes other inputs from a problem's own.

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
