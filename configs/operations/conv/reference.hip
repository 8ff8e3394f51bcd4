// The reference convolution: one thread per result element, summing in double precision, which is
// exact for i8.

#include "problem.h"

// An element of one of the three tensors.
struct Index {
  i64 outer, group, channel;
  i64 at[kMostDims];
};

KS_INLINE i64 offset_of(const Index& index, const Strides& strides) {
  return index.outer * strides.outer + index.group * strides.group +
         index.channel * strides.channel + index.at[0] * strides.space[0] +
         index.at[1] * strides.space[1] + index.at[2] * strides.space[2];
}

KS_INLINE i64 volume(const i32 (&sizes)[kMostDims]) { return i64{sizes[0]} * sizes[1] * sizes[2]; }

KS_INLINE Index index_of(i64 number, i64 groups, i64 channels, const i32 (&sizes)[kMostDims]) {
  const i64 plane = number / volume(sizes), point = number % volume(sizes);
  return {plane / channels / groups,
          plane / channels % groups,
          plane % channels,
          {point % sizes[0], point / sizes[0] % sizes[1], point / sizes[0] / sizes[1]}};
}

// Calls `visit` for each position in a box of these sizes, with `at` set to it.
template <class Visit>
KS_INLINE void for_each(i64 (&at)[kMostDims], const i32 (&sizes)[kMostDims], Visit visit) {
  for (at[2] = 0; at[2] < sizes[2]; ++at[2]) {
    for (at[1] = 0; at[1] < sizes[1]; ++at[1]) {
      for (at[0] = 0; at[0] < sizes[0]; ++at[0]) visit();
    }
  }
}

// Moves `x` to where the tap `w` of the output `y` lies; false if that is in the padding.
KS_INLINE bool find_input(const Problem& p, Index& x, const Index& w, const Index& y) {
  bool inside = true;
  for (int d = 0; d < kMostDims; ++d) {
    x.at[d] = y.at[d] * p.stride[d] + w.at[d] * p.dilation[d] - p.pad[d];
    inside = inside && x.at[d] >= 0 && x.at[d] < p.in[d];
  }
  return inside;
}

// Moves `y` to the output whose tap `w` lies on `x`; false if there is none.
KS_INLINE bool find_output(const Problem& p, const Index& x, const Index& w, Index& y) {
  bool found = true;
  for (int d = 0; d < kMostDims; ++d) {
    const i32 corner = x.at[d] + p.pad[d] - w.at[d] * p.dilation[d];
    y.at[d] = corner / p.stride[d];
    found = found && corner >= 0 && corner % p.stride[d] == 0 && y.at[d] < p.out[d];
  }
  return found;
}

template <class Element>
KS_INLINE f64 value_at(const Element* tensor, const Index& index, const Strides& strides) {
  return cast<f64>(tensor[offset_of(index, strides)]);
}

KS_INLINE f64 output_at(const Problem& p, const IN_TYPE* input, const IN_TYPE* filter, Index y) {
  Index x{y.outer, y.group}, w{y.channel, y.group};
  f64 sum = 0;
  for_each(w.at, p.taps, [&] {
    if (!find_input(p, x, w, y)) return;
    for (x.channel = w.channel = 0; x.channel < p.c; ++x.channel, ++w.channel)
      sum += value_at(input, x, p.input) * value_at(filter, w, p.filter);
  });
  return sum;
}

KS_INLINE f64 input_at(const Problem& p, const IN_TYPE* filter, const OUT_TYPE* output, Index x) {
  Index w{0, x.group, x.channel}, y{x.outer, x.group};
  f64 sum = 0;
  for_each(w.at, p.taps, [&] {
    if (!find_output(p, x, w, y)) return;
    for (y.channel = w.outer = 0; y.channel < p.k; ++y.channel, ++w.outer)
      sum += value_at(output, y, p.output) * value_at(filter, w, p.filter);
  });
  return sum;
}

KS_INLINE f64 filter_at(const Problem& p, const IN_TYPE* input, const OUT_TYPE* output, Index w) {
  Index x{0, w.group, w.channel}, y{0, w.group, w.outer};
  f64 sum = 0;
  for_each(y.at, p.out, [&] {
    if (!find_input(p, x, w, y)) return;
    for (x.outer = y.outer = 0; x.outer < p.batch; ++x.outer, ++y.outer)
      sum += value_at(output, y, p.output) * value_at(input, x, p.input);
  });
  return sum;
}

// An integer result wraps, as the kernel's sums do.
template <class To>
KS_INLINE To rounded(f64 sum) {
  if constexpr (kSame<To, i32>) {
    return static_cast<i32>(static_cast<i64>(sum));
  } else {
    return cast<To>(sum);
  }
}

extern "C" __global__ void conv_reference(IN_TYPE* input, IN_TYPE* filter, OUT_TYPE* output,
                                          i64 result_elements, CONV_PARAMETERS) {
  const Problem p = CONV_PROBLEM;
  for (i64 number = i64{blockIdx.x} * blockDim.x + threadIdx.x; number < result_elements;
       number += i64{gridDim.x} * blockDim.x) {
    if constexpr (Direction::DIRECTION == Direction::forward) {
      const Index y = index_of(number, groups, k, p.out);
      output[offset_of(y, p.output)] = rounded<OUT_TYPE>(output_at(p, input, filter, y));
    } else if constexpr (Direction::DIRECTION == Direction::backward_data) {
      const Index x = index_of(number, groups, c, p.in);
      input[offset_of(x, p.input)] = rounded<IN_TYPE>(input_at(p, filter, output, x));
    } else {
      const Index w = index_of(number, groups, c, p.taps);
      filter[offset_of(w, p.filter)] = rounded<IN_TYPE>(filter_at(p, input, output, w));
    }
  }
}
