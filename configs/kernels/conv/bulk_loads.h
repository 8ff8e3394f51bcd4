// The bulk schedule's TMA loads. One thread starts them all, so its steps must be short: they count
// on, and do not divide.
#pragma once

#include "bulk_tiles.h"

struct Maps {
  const TensorMap &input, &filter, &output;
  i32 first_corner[kMostDims];
};

// In the forward pass and the data gradient, a step is one panel of one tap.
template <class Views>
KS_INLINE void copy_taps(Product& product, const Maps& maps, const Problem& p, const Panels& panels,
                         const Views& views, const Work& work) {
  const u32 summed = kForward ? p.c : p.k;
  // All phases share one tensor map, so a phase's offset is moved from its corners to its taps.
  Place shift = views.a.rows.locate(0), pixel = views.a.rows.locate(work.row);
#pragma unroll
  for (int d = 0; d < kDims; ++d) {
    shift.position[d] -= maps.first_corner[d];
    pixel.position[d] -= shift.position[d];
  }
  u32 tap = panels[work.begin].tap, channel = panels[work.begin].channel;
  Point point = views.a.columns.point(tap);
#pragma unroll 1
  for (u32 step = work.begin; step < work.end; ++step) {
    Place in_window = views.a.columns.position(point);
#pragma unroll
    for (int d = 0; d < kDims; ++d) in_window.position[d] += shift.position[d];
    const Place at = views.b.columns.position(point);
    const u32 in_filter =
        kForward ? tap : (at.position[2] * p.taps[1] + at.position[1]) * p.taps[0] + at.position[0];
    const u32 from = work.group * summed + channel;
    product.fill([&](char* stage_a, char* stage_b, PhaseBarrier& done) {
      copy_stage<Product::LayoutB, kPair>(stage_b, maps.filter,
                                          work.column + (kForward ? work.group * p.k : 0),
                                          kForward ? channel : from, in_filter, done);
      copy_windows(stage_a, kForward ? maps.input : maps.output, from, pixel.position, pixel.image,
                   in_window.position, done);
    });
    channel += kPanel;
    if (channel >= summed) {
      channel = 0;
      ++tap;
      views.a.columns.advance(point, Point{{1}});
    }
  }
}

// In the weight gradient, a step is BLOCK_K pixels, and each panel of columns has its own tap.
template <class Views>
KS_INLINE void copy_pixels(Product& product, const Maps& maps, const Problem& p,
                           const Panels& panels, const Views& views, const Work& work) {
  using LayoutA = Product::LayoutA;
  using LayoutB = Product::LayoutB;
  Place taps[LayoutB::kPanels];
  u32 channels[LayoutB::kPanels];
#pragma unroll
  for (u32 j = 0; j < LayoutB::kPanels; ++j) {
    // Panels past the edge repeat the last. Their sums are never stored.
    const auto panel = panels[min(work.column / kPanel + j, panels.count(views.b.rows) - 1)];
    taps[j] = views.b.rows.locate(panel.tap * p.c);
    channels[j] = work.group * p.c + panel.channel;
  }
  const Point one_step = views.a.columns.point(BLOCK_K);
  Point point = views.a.columns.point(work.begin * BLOCK_K);
#pragma unroll 1
  for (u32 step = work.begin; step < work.end; ++step) {
    const Place pixel = views.a.columns.position(point), corner = views.b.columns.position(point);
    product.fill([&](char* stage_a, char* stage_b, PhaseBarrier& done) {
#pragma unroll
      for (u32 i = 0; i < LayoutA::kPanels; ++i) {
        copy_windows(stage_a + i * LayoutA::kPanelBytes, maps.output,
                     work.group * p.k + work.row + i * kPanel, pixel.position, pixel.image,
                     {0, 0, 0}, done);
      }
#pragma unroll
      for (u32 j = 0; j < LayoutB::kPanels; ++j) {
        copy_windows(stage_b + j * LayoutB::kPanelBytes, maps.input, channels[j], corner.position,
                     corner.image, taps[j].position, done);
      }
    });
    views.a.columns.advance(point, one_step);
  }
}
