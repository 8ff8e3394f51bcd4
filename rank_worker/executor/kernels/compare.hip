// The kernel that compares an output with the reference's.

extern "C" __global__ void ks_compare(Report* report, Comparison output) {
  if (output.known_checksum != 0 && report->checksum == output.known_checksum) return;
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
