// A convolution's sizes and strides, as the manifest passes them to the kernel and the reference.
#pragma once

#include <ksweep/types.h>

using namespace ks;

enum class Direction { forward, backward_data, backward_weight };

// Spatial arrays are ordered width, height, depth.
constexpr int kMostDims = 3;

// In elements. An axis of size 1 has the stride 0.
struct Strides {
  i64 outer;  // Between images, or in the filter between output channels.
  i64 group, channel;
  i64 space[kMostDims];
};

struct Problem {
  i32 batch, groups, c, k;
  i32 in[kMostDims], out[kMostDims], taps[kMostDims];
  i32 stride[kMostDims], dilation[kMostDims], pad[kMostDims];
  Strides input, filter, output;
};

// A manifest passes only scalars, so a kernel declares CONV_PARAMETERS and gathers them with
// CONV_PROBLEM.
#define CONV_SPACE(type, name) type name##_d, type name##_h, type name##_w
#define CONV_STRIDES(name) \
  i64 name##_outer, i64 name##_group, i64 name##_channel, CONV_SPACE(i64, name)
#define CONV_PARAMETERS                                                           \
  i32 batch, i32 groups, i32 c, i32 k, CONV_SPACE(i32, in), CONV_SPACE(i32, out), \
      CONV_SPACE(i32, taps), CONV_SPACE(i32, stride), CONV_SPACE(i32, dilation),  \
      CONV_SPACE(i32, pad), CONV_STRIDES(input), CONV_STRIDES(filter), CONV_STRIDES(output)

#define CONV_ARRAY(name) {name##_w, name##_h, name##_d}
#define CONV_TENSOR(name) {name##_outer, name##_group, name##_channel, CONV_ARRAY(name)}
#define CONV_PROBLEM                                                                            \
  Problem {                                                                                     \
    batch, groups, c, k, CONV_ARRAY(in), CONV_ARRAY(out), CONV_ARRAY(taps), CONV_ARRAY(stride), \
        CONV_ARRAY(dilation), CONV_ARRAY(pad), CONV_TENSOR(input), CONV_TENSOR(filter),         \
        CONV_TENSOR(output)                                                                     \
  }
