// What the `direct` and `patch` schedules share. A block keeps a slice of the channels, and walks
// over rectangular tiles of pixels. For each tile it copies the pixels under all of the tile's
// windows to shared memory once, and reads every tap from there.
//
// The windows slide over the *source*, which is the input, or in the data gradient the output. The
// tiles lie in the other of the two, the *target*.
#pragma once

#include <ksweep/wgmma.h>

#include "tuned.h"

constexpr u32 kThreads = WINDOW_THREADS;
constexpr u32 kTileW = TILE_W, kTileH = BLOCK_M / TILE_W;
constexpr bool kSourceVectors = (kForWeights ? VECTOR_B : VECTOR_A) == 16;
constexpr bool kTargetVectors = (kForWeights ? VECTOR_A : VECTOR_C) == 16;

// On HIP, the second bound would mean something else.
#ifdef __CUDA_ARCH__
#define WINDOW_BOUNDS __launch_bounds__(kThreads, BLOCKS_PER_UNIT)
#else
#define WINDOW_BOUNDS __launch_bounds__(kThreads)
#endif

// An element of a tensor. These schedules take only tensors of under 2^31 elements.
struct Element {
  u32 offset;
  bool inside;
};

// The block fills `Count` runs of `Length` elements in shared memory. Run i goes to `to(i)`, and
// its element e is `from(i, e)`, or zero if that is outside. With `Vectors`, a run is one aligned
// access.
template <class Stored, u32 Count, u32 Length, bool Vectors, class To, class From>
KS_INLINE void copy_runs(const In* data, To to, From from) {
  constexpr u32 kRounds = (Count + kThreads - 1) / kThreads;
  if constexpr (Vectors) {
#pragma unroll(kRounds <= 8 ? kRounds : 2)
    for (u32 round = 0; round < kRounds; ++round) {
      const u32 i = round * kThreads + threadIdx.x;
      const Element first = from(i, 0);
      if (round < Count / kThreads || i < Count)
        copy_to_shared<In, Length>(to(i), data + first.offset, first.inside ? Length : 0);
    }
  } else {
    // Single elements pass through registers, so a thread waits once for each batch.
    constexpr u32 kMost = Length == 1 ? 16 : 32 / Length, kBatches = (kRounds + kMost - 1) / kMost;
    constexpr u32 kBatch = (kRounds + kBatches - 1) / kBatches;
#pragma unroll 1
    for (u32 batch = 0; batch < kBatches; ++batch) {
      const u32 first = batch * kBatch * kThreads + threadIdx.x;
      Pack<In, Length> held[kBatch];
#pragma unroll
      for (u32 n = 0; n < kBatch * Length; ++n) {
        const u32 i = first + n / Length * kThreads;
        const Element element = from(i, n % Length);
        held[n / Length].item[n % Length] =
            load_or_zero(data + element.offset, element.inside & (i < Count));
      }
#pragma unroll
      for (u32 n = 0; n < kBatch; ++n) {
        const u32 i = first + n * kThreads;
        if (i < Count) store_run(reinterpret_cast<Stored*>(to(i)), held[n]);
      }
    }
  }
}

// The block's channels of the source or the target. They run on over the groups, with `PerGroup` in
// each, or lie in one group if that is 0.
template <class T, u32 PerGroup>
struct Slice {
  T* data;
  Strides strides;
  u32 width, height, channels;

  KS_INLINE Element at(u32 image, u32 y, u32 x, u32 channel, bool adjacent) const {
    const u32 group = PerGroup ? channel / (PerGroup ? PerGroup : 1) : 0;
    const u32 along =
        adjacent ? channel
                 : group * u32(strides.group) + (channel - group * PerGroup) * u32(strides.channel);
    return {
        image * u32(strides.outer) + y * u32(strides.space[1]) + x * u32(strides.space[0]) + along,
        bool((y < height) & (x < width) & (channel < channels))};
  }
};

// Pixels in shared memory, in the terms of a StageLayout: each has a line of channels.
template <u32 Pixels, u32 Channels, u32 Pitch>
struct PixelLayout {
  static constexpr u32 kLines = Pixels, kLineLength = Channels, kPitch = Pitch;
  static constexpr u32 kBytes = Pixels * Pitch;

  static KS_INLINE u32 offset(u32 pixel, u32 byte) { return pixel * Pitch + byte; }
};

// The pixels under a tile's windows, in rows of PATCH_W.
constexpr u32 kPatchH = (kTileH - 1) * STEP_H + (TAPS_H - 1) * GAP_H + 1;
using Patch = PixelLayout<kPatchH * PATCH_W, PATCH_C, PATCH_PITCH>;

// Starts to copy the rows of `Width` pixels from (`top`, `left`) on, with zeros outside the slice.
// Neighbouring threads take neighbouring channels if those form vectors, and otherwise pixels.
template <class Layout, u32 Width, bool Vectors, class From>
KS_INLINE void copy_rectangle(char* stage, const From& slice, u32 image, u32 top, u32 left) {
  constexpr u32 kPixels = Layout::kLines, kChannels = Layout::kLineLength;
  constexpr u32 kLength = kChannels < 16 / sizeof(In) ? kChannels : 16 / sizeof(In);
  constexpr u32 kRuns = kChannels / kLength;
  const auto pixel = [](u32 i) { return Vectors || kRuns == 1 ? i / kRuns : i % kPixels; };
  const auto channel = [](u32 i) {
    return (Vectors || kRuns == 1 ? i % kRuns : i / kPixels) * kLength;
  };
  copy_runs<In, kPixels * kRuns, kLength, Vectors>(
      slice.data, [&](u32 i) { return stage + Layout::offset(pixel(i), channel(i) * sizeof(In)); },
      [&](u32 i, u32 e) {
        return slice.at(image, top + pixel(i) / Width, left + pixel(i) % Width, channel(i) + e,
                        Vectors);
      });
}

// A tile's first pixel, counted in windows.
struct Corner {
  u32 image, y, x;
};

// How the windows meet the tensors. Every direction looks like the forward pass: windows of
// TAPS_H by TAPS_W taps that are GAP pixels apart move by STEP pixels. For the data gradient that
// takes one phase, with its taps in reverse order. It may lack the first row or column of them.
//
// A tap or a window that does not exist still lies on real pixels. Those must be left out: a weight
// or a gradient of zero would turn an infinity there into a NaN.
template <u32 SourcePerGroup, u32 TargetPerGroup>
class Windows {
 public:
  Slice<const In, SourcePerGroup> source;
  Slice<Out, TargetPerGroup> target;

  // Both slices start in `group`, and the target's at its `channel`.
  KS_INLINE Windows(const Problem& p, In* input, Out* output, u32 phase, u32 group, u32 channel)
      : images_(p.batch) {
    const Strides &from = kForData ? p.output : p.input, &to = kForData ? p.input : p.output;
    const i32 *const from_size = kForData ? p.out : p.in, *const to_size = kForData ? p.in : p.out;
    const u32 groups = SourcePerGroup ? p.groups - group : 1;
    source = {(kForData ? reinterpret_cast<In*>(output) : input) + group * from.group, from,
              u32(from_size[0]), u32(from_size[1]), groups * SOURCE_C};
    target = {(kForData ? reinterpret_cast<Out*>(input) : output) + group * to.group +
                  channel * to.channel,
              to, u32(to_size[0]), u32(to_size[1]), groups * (kForData ? p.c : p.k) - channel};
    if constexpr (kForData) {
      const Phase own = phase_of(p, phase);
      corners_ = own.out_pixels;
      corners_.along[0].first -= (TAPS_W - 1) * GAP_W;
      corners_.along[1].first -= (TAPS_H - 1) * GAP_H;
      pixels_ = own.in_pixels;
      taps_ = own.filter_taps;
      if (taps_.along[0].count == 0 || taps_.along[1].count == 0) source.height = 0;
    } else {
      corners_ = corners(p);
      pixels_ = whole(p.out);
      taps_ = {{{TAPS_W, 0, 1}, {TAPS_H, 0, 1}}};
    }
  }

  // A phase without any taps may claim some, since its source is empty.
  KS_INLINE u32 first_tap_y() const { return RAGGED_H && taps_.along[1].count < TAPS_H; }
  KS_INLINE u32 first_tap_x() const { return RAGGED_W && taps_.along[0].count < TAPS_W; }

  // The rows and columns of windows from the tile's corner on.
  KS_INLINE i32 rows_from(const Corner& tile) const { return pixels_.along[1].count - tile.y; }
  KS_INLINE i32 columns_from(const Corner& tile) const { return pixels_.along[0].count - tile.x; }

  // The tap's part of an offset in the filter.
  KS_INLINE Element tap(const Strides& filter, u32 y, u32 x) const {
    const auto &down = taps_.along[1], &across = taps_.along[0];
    const u32 row = kForData ? TAPS_H - 1 - y : y, column = kForData ? TAPS_W - 1 - x : x;
    return {(down.first + row * down.step) * u32(filter.space[1]) +
                (across.first + column * across.step) * u32(filter.space[0]),
            bool((row < u32(down.count)) & (column < u32(across.count)))};
  }

  KS_INLINE Element in_target(const Corner& tile, u32 y, u32 x, u32 channel) const {
    const auto &down = pixels_.along[1], &across = pixels_.along[0];
    return target.at(tile.image, down.first + (tile.y + y) * down.step,
                     across.first + (tile.x + x) * across.step, channel, kTargetVectors);
  }

  // Calls `use(patch, gradients, tile)` for every gridDim.y-th tile, and `finish(tile)` after a
  // barrier. Only the weight gradient has `Gradients`, which are the tile of the target.
  // `prepare()` may start further copies, which the first `use` sees.
  template <class Gradients, class Prepare, class Use, class Finish>
  KS_INLINE void walk(char* stages, Prepare prepare, Use use, Finish finish) const {
    constexpr u32 kPatchAt = kForWeights ? Gradients::kBytes : 0;
    static_assert(kPatchAt + Patch::kBytes <= STAGE_BYTES && STAGE_BYTES % 16 == 0);
    const u32 across = ceil_div(pixels_.along[0].count, kTileW);
    const u32 down = ceil_div(pixels_.along[1].count, kTileH), tiles = images_ * down * across;
    const Divisor by_across(across), by_down(down);
    const auto corner_of = [&](u32 number) {
      const u32 x = by_across.take(number) * kTileW, y = by_down.take(number) * kTileH;
      return Corner{number, y, x};
    };
    // Each turn starts the copies for one tile, and uses the tile of STAGES - 1 turns before.
    const u32 lead = (STAGES - 1) * gridDim.y;
    u32 stage = 0;
#pragma unroll 1
    for (u32 number = blockIdx.y; number < tiles + lead; number += gridDim.y) {
      if (number < tiles) {
        const Corner tile = corner_of(number);
        char* const to = stages + stage * STAGE_BYTES;
        if constexpr (kForWeights) {
          copy_rectangle<Gradients, kTileW, kTargetVectors>(to, target, tile.image, tile.y, tile.x);
        }
        copy_rectangle<Patch, PATCH_W, kSourceVectors>(to + kPatchAt, source, tile.image,
                                                       corners_.along[1].first + tile.y * STEP_H,
                                                       corners_.along[0].first + tile.x * STEP_W);
      }
      if (number == blockIdx.y) prepare();
      commit_copies();
      stage = stage == STAGES - 1 ? 0 : stage + 1;
      if (number < lead) continue;
      await_own_copies<STAGES - 1>();
#if PATCH_WGMMA
      publish_shared();
#endif
      __syncthreads();
      const Corner tile = corner_of(number - lead);
      const char* const from = stages + stage * STAGE_BYTES;
      use(from + kPatchAt, from, tile);
      __syncthreads();
      finish(tile);
    }
  }

 private:
  u32 images_;
  Lattice corners_, pixels_, taps_;
};

// Writes the block's share of one weight's gradient.
KS_INLINE void store_weight(In* filter, Sum* partials, i64 elements, u32 offset, Sum sum) {
  if constexpr (SPLIT_K > 1) {
    partials[blockIdx.y * elements + offset] = sum;
  } else {
    filter[offset] = cast<In>(sum);
  }
}
