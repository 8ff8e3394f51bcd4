// The kernels that compare a kernel's buffers with the reference's.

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

extern "C" __global__ void ks_compare(Report* report, Comparison output) {
  const int bytes = output.view.type.bytes;
  // Comparing the reference with itself gathers its statistics.
  const bool survey = output.got == output.expected;
  Count wrong = 0, not_a_number = 0, untouched = 0, worst = 0;
  f64 max_error = 0, max_finite_ratio = 0, largest = 0, sum_of_squares = 0;
  bool zeros_fail = false, untouched_fails = false;
  FOR_EACH(i, output.view.elements) {
    const Element element = element_of(output, i);
    const i64 at = element.offset;
    const f64 value = fabs(element.expected), allowed = element.allowed;
    const f64 error = error_of(output, element, output.expected);
    if (is_finite(value) && value >= smallest_normal(output.view.type)) {
      sum_of_squares += value * value;
      if (value > largest) largest = value;
      zeros_fail |= value > allowed;
    }
    untouched_fails = untouched_fails ||
                      !(fabs(element.expected - start_of(output, output.initial, at)) <= allowed);
    if (error > max_error) max_error = error;
    if (is_finite(error) && error > max_finite_ratio * allowed) max_finite_ratio = error / allowed;
    if (error <= allowed && !survey) continue;
    untouched += load_bits(output.got, at, bytes) == load_bits(output.initial, at, bytes);
    if (error <= allowed) continue;
    ++wrong;
    not_a_number += element.got != element.got;
    const u64 rank = bit_cast<u32>(static_cast<f32>(allowed > 0 ? error / allowed : error)) >> 7;
    const u64 candidate = rank << kIndexBits | (~i & ((1ull << kIndexBits) - 1));
    if (candidate > worst) worst = candidate;
  }
  report_max(&report->max_error, bit_cast<u64>(max_error));
  report_max(&report->max_finite_ratio, bit_cast<u64>(max_finite_ratio));
  if (survey) {
    report_max(&report->largest, bit_cast<u64>(largest));
    report_sum(&report->sum_of_squares, sum_of_squares);
  }
  if (zeros_fail && report->zeros_would_fail == 0) report->zeros_would_fail = 1;
  if (untouched_fails && report->untouched_would_fail == 0) report->untouched_would_fail = 1;
  if (untouched != 0) atomicAdd(&report->untouched, untouched);
  if (wrong == 0) return;
  atomicAdd(&report->wrong, wrong);
  atomicAdd(&report->not_a_number, not_a_number);
  atomicMax(&report->worst, worst);
}

// Describes `count` elements from the index `first` on, spread evenly but in no regular pattern.
extern "C" __global__ void ks_sample(Element* samples, Comparison output, i64 first, i64 count) {
  const f64 spacing = static_cast<f64>(output.view.elements - first) / count;
  FOR_EACH(i, count) {
    const f64 jitter = i == 0 ? 0 : floor(fraction(random_bits(0, i)) * floor(spacing));
    samples[i] = element_of(output, first + static_cast<i64>(i * spacing + jitter));
  }
}

// Records how far the reference's results on other inputs, in `got`, are from the expected ones.
extern "C" __global__ void ks_record_probe(Comparison output, const void* probe_initial,
                                           int redrawn) {
  const Type& type = output.view.type;
  FOR_EACH(i, output.view.elements) {
    const i64 at = offset_of(output.view, i);
    const f64 value = load_value(output.expected, at, type),
              other = load_value(output.got, at, type);
    const f64 start = start_of(output, output.initial, at);
    const f64 other_start = start_of(output, probe_initial, at);
    if (!is_finite(value) || !is_finite(other)) continue;
    f64 found = other == value ? 0 : size_of(other, other_start);
    if (!redrawn) {
      const f64 moved = other - value - (is_update(value, start) ? other_start - start : 0);
      const f64 rounding = type.epsilon * fmax(fabs(value), fabs(other));
      found = (fabs(moved) - rounding) / output.allowance.step;
    }
    u32& known = redrawn ? output.responses[i].reach : output.responses[i].scale;
    if (found > 0 && upper_half(found) > known) known = upper_half(found);
  }
}

// Where the kernel agrees with the reference's results on nearly the same inputs, it has only
// broken a tie the other way, and its element is replaced by the expected one.
extern "C" __global__ void ks_excuse(Comparison output, const void* nearby) {
  const int bytes = output.view.type.bytes;
  FOR_EACH(i, output.view.elements) {
    const Element element = element_of(output, i);
    if (error_of(output, element, nearby) <= element.allowed)
      store_bits(output.got, element.offset, bytes,
                 load_bits(output.expected, element.offset, bytes));
  }
}

extern "C" __global__ void ks_find_changes(Report* report, const Word* current, const Word* initial,
                                           GuardLayout layout) {
  const int per_word = sizeof(Word) / layout.element_bytes;
  const i64 first_skipped = layout.begin / per_word;
  const i64 skipped = layout.whole ? 0 : layout.end / per_word - first_skipped;
  Count inside = 0, outside = 0, first_inside = 0, first_outside = 0;
  FOR_EACH(i, layout.total / per_word - skipped) {
    const i64 word = i < first_skipped ? i : i + skipped;
    const Word now = current[word], before = initial[word];
    if (now.low == before.low && now.high == before.high) continue;
    for (i64 at = word * per_word; at < (word + 1) * per_word; ++at) {
      if (load_bits(current, at, layout.element_bytes) ==
          load_bits(initial, at, layout.element_bytes))
        continue;
      if (at < layout.begin || at >= layout.end) {
        if (outside++ == 0) first_outside = ~at;
      } else if (layout.whole && inside++ == 0) {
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
