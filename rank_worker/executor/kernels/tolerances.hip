// The tolerance and the error of one element of an output.

KS_INLINE f64 from_upper_half(u32 bits) { return bit_cast<f64>(u64{bits} << 32); }
KS_INLINE u32 upper_half(f64 value) { return bit_cast<u64>(value) >> 32; }

// An element that changes little in place is judged by its update.
KS_INLINE bool is_update(f64 value, f64 start) { return fabs(value - start) < fabs(value) / 2; }
KS_INLINE f64 size_of(f64 value, f64 start) {
  return is_update(value, start) ? fabs(value - start) : fabs(value);
}

// An element's value before the execution; NaN for an output that starts as poison.
KS_INLINE f64 start_of(const Comparison& output, const void* initial, i64 at) {
  return output.in_place ? load_value(initial, at, output.view.type)
                         : bit_cast<f64>(0x7ff8000000000000ull);
}

KS_INLINE Element element_of(const Comparison& output, i64 index) {
  const Allowance& allow = output.allowance;
  const i64 at = offset_of(output.view, index);
  Element element{at, load_value(output.got, at, output.view.type),
                  load_value(output.expected, at, output.view.type)};
  if (!is_finite(element.expected)) return element;
  const f64 start = start_of(output, output.initial, at), value = fabs(element.expected);
  element.size = size_of(element.expected, start);
  element.allowed = allow.absolute + allow.relative * value;
  if (allow.of_scale == 0) return element;

  if (output.responses) {
    element.scale = from_upper_half(output.responses[index].scale);
    element.reach = from_upper_half(output.responses[index].reach);
  }
  element.is_noise = fmax(element.size, element.reach) <= 4 * allow.step * element.scale;
  const bool unknown = element.is_noise || element.scale + element.reach == 0;
  const f64 least = fmax(allow.scale_of_size * element.size, unknown ? allow.unknown_scale : 0);
  const f64 scale = fmax(fmax(least, allow.least_scale), fmin(element.scale, allow.most_scale));
  const f64 reach = fmin(fmax(element.reach, allow.least_reach), allow.most_reach);
  element.allowed += allow.of_size * element.size + allow.of_scale * scale;
  element.for_reach = allow.of_reach * reach + fmin(allow.near_zero, allow.of_size * reach);
  element.allowed += element.for_reach;
  // A kernel may add an update's terms to the buffer one by one, and each sum is rounded.
  if (is_update(element.expected, start)) {
    const f64 eighth = fmax(element.size, allow.typical_size) / 8;
    element.allowed += fmin(allow.in_place * value, fmax(eighth, 8 * allow.relative * value));
  }
  return element;
}

// How far `other` is from the kernel's value; infinite if either is NaN.
KS_INLINE f64 error_of(const Comparison& output, const Element& element, const void* other) {
  const Type& type = output.view.type;
  const int bytes = type.bytes;
  const u64 bits = load_bits(other, element.offset, bytes);
  const f64 value = value_of(bits, type);
  const f64 error = element.got == value ? 0 : fabs(element.got - value);
  if (error != error) return infinity();
  // Large 64-bit integers can differ and still give one double.
  return is_integer(type) && error < 1 && bits != load_bits(output.got, element.offset, bytes)
             ? 1
             : error;
}
