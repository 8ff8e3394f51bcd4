// Each direction as a matrix product for one group: result[i, j] = sum of a[i, l] * b[j, l].
#pragma once

#include "views.h"

// The input position at which each output pixel's filter window starts.
KS_INLINE Lattice corners(const Problem& p) {
  Lattice lattice{};
#pragma unroll
  for (int d = 0; d < kDims; ++d) lattice.along[d] = {p.out[d], -p.pad[d], p.stride[d]};
  return lattice;
}

// The offsets of the filter's taps within a window.
KS_INLINE Lattice window(const Problem& p) {
  Lattice lattice{};
#pragma unroll
  for (int d = 0; d < kDims; ++d) lattice.along[d] = {p.taps[d], 0, p.dilation[d]};
  return lattice;
}

KS_INLINE Lattice whole(const i32 (&sizes)[kMostDims]) {
  Lattice lattice{};
#pragma unroll
  for (int d = 0; d < kDims; ++d) lattice.along[d] = {sizes[d], 0, 1};
  return lattice;
}

// The three tensors as forward-pass matrices; the weight gradient transposes them.
KS_INLINE View<Pixels, Taps, Image> input_patches(const Problem& p, u32 group) {
  return {group * p.input.group, Pixels(p.batch, p.input.outer, corners(p), p.input),
          Taps(p.c, p.input.channel, window(p), p.input), Image(p.in)};
}

KS_INLINE View<Channels, Taps> filter_rows(const Problem& p, u32 group) {
  return {group * p.filter.group, Channels(p.k, p.filter.outer),
          Taps(p.c, p.filter.channel, whole(p.taps), p.filter), Everywhere()};
}

KS_INLINE View<Pixels, Channels> output_pixels(const Problem& p, u32 group) {
  return {group * p.output.group, Pixels(p.batch, p.output.outer, whole(p.out), p.output),
          Channels(p.k, p.output.channel), Everywhere()};
}

template <class Rows, class Columns, class Bounds>
KS_INLINE View<Columns, Rows, Bounds> transposed(const View<Rows, Columns, Bounds>& view) {
  return {view.origin, view.columns, view.rows, view.bounds};
}

template <class First, class Second, class Result>
struct Views {
  First a;
  Second b;
  Result result;
};

template <class First, class Second, class Result>
KS_INLINE Views<First, Second, Result> product_of(First a, Second b, Result result) {
  return {a, b, result};
}

KS_INLINE auto forward_views(const Problem& p, u32 group) {
  return product_of(input_patches(p, group), filter_rows(p, group), output_pixels(p, group));
}

KS_INLINE auto backward_weight_views(const Problem& p, u32 group) {
  return product_of(transposed(output_pixels(p, group)), transposed(input_patches(p, group)),
                    filter_rows(p, group));
}

// Input pixels whose positions are equal modulo the strides form a phase, and are reached by the
// same taps. Each phase is a separate GEMM, which skips the other taps.
KS_INLINE u32 phases_along(const Problem& p, int d) {
  return p.stride[d] < p.in[d] ? p.stride[d] : p.in[d];
}

KS_INLINE i32 greatest_common_divisor(i32 a, i32 b) {
  while (b != 0) {
    const i32 rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

struct Phase {
  Lattice in_pixels, out_pixels, filter_taps, out_taps;
};

// Tap t links input position i to output position (i + pad - t * dilation) / stride, if that is an
// integer. A phase that no tap reaches gets zeros.
KS_INLINE Phase phase_of(const Problem& p, u32 phase) {
  Lattice in_pixels{}, out_pixels{}, filter_taps{}, out_taps{};
#pragma unroll
  for (int d = 0; d < kDims; ++d) {
    const i32 stride = p.stride[d], dilation = p.dilation[d];
    const i32 remainder = phase % phases_along(p, d), padded = remainder + p.pad[d];
    phase /= phases_along(p, d);
    i32 first = 0;
    while (first < p.taps[d] && (padded - first * dilation) % stride != 0) ++first;
    const i32 common = greatest_common_divisor(dilation, stride), step = stride / common;
    const i32 taps = ceil_div(p.taps[d] - first, step), pixels = ceil_div(p.in[d], stride);
    in_pixels.along[d] = {pixels, remainder, stride};
    out_pixels.along[d] = {pixels, (padded - first * dilation) / stride, 1};
    filter_taps.along[d] = {taps, first, step};
    out_taps.along[d] = {taps, 0, -(dilation / common)};
  }
  return {in_pixels, out_pixels, filter_taps, out_taps};
}

KS_INLINE auto backward_data_views(const Problem& p, u32 group, u32 phase) {
  const auto [in_pixels, out_pixels, filter_taps, out_taps] = phase_of(p, phase);
  return product_of(
      View<Pixels, Taps, Image>{group * p.output.group,
                                Pixels(p.batch, p.output.outer, out_pixels, p.output),
                                Taps(p.k, p.output.channel, out_taps, p.output), Image(p.out)},
      View<Channels, Taps>{group * p.filter.group, Channels(p.c, p.filter.channel),
                           Taps(p.k, p.filter.outer, filter_taps, p.filter), Everywhere()},
      View<Pixels, Channels, Image>{group * p.input.group,
                                    Pixels(p.batch, p.input.outer, in_pixels, p.input),
                                    Channels(p.c, p.input.channel), Image(p.in)});
}

template <Direction kDirection>
KS_INLINE auto views_of(const Problem& p, u32 group, u32 phase) {
  if constexpr (kDirection == Direction::forward) {
    return forward_views(p, group);
  } else if constexpr (kDirection == Direction::backward_data) {
    return backward_data_views(p, group, phase);
  } else {
    return backward_weight_views(p, group);
  }
}
