// The schedule for many groups of very few channels, such as depthwise convolutions, which would
// leave a matrix instruction idle. A block has BLOCK_N groups. A thread has WAVE_N of them, and
// WAVE_M neighbouring pixels of a row, whose windows share what they load.
#pragma once

#include "windows.h"

using Walk = Windows<SOURCE_C, TARGET_C>;
using Gradients = PixelLayout<BLOCK_M, BLOCK_N * TARGET_C, BLOCK_N * TARGET_C * sizeof(In)>;

constexpr u32 kTaps = TAPS_H * TAPS_W, kLanes = BLOCK_N / WAVE_N;
// A thread's channels of a pixel, and its weights for one tap.
constexpr u32 kSources = WAVE_N * SOURCE_C, kTargets = WAVE_N * TARGET_C;
constexpr u32 kWeights = kTargets * SOURCE_C;

// Weight w links target channel w / SOURCE_C to this source channel.
KS_INLINE u32 source_of(u32 w) { return w / (TARGET_C * SOURCE_C) * SOURCE_C + w % SOURCE_C; }

// The block's weights, numbered as the default layout has them in the forward pass.
struct Weight {
  u32 group, target, tap, source;

  KS_INLINE explicit Weight(u32 i)
      : group(i / (TARGET_C * kTaps * SOURCE_C)),
        target(i / (kTaps * SOURCE_C) % TARGET_C),
        tap(i / SOURCE_C % kTaps),
        source(i % SOURCE_C) {}

  KS_INLINE u32 lane() const { return group / WAVE_N; }
  KS_INLINE u32 in_thread() const {
    return (group % WAVE_N * TARGET_C + target) * SOURCE_C + source;
  }
  KS_INLINE Element in_filter(const Problem& p, const Walk& walk, u32 first_group) const {
    const Element at = walk.tap(p.filter, tap / TAPS_W, tap % TAPS_W);
    return {at.offset + (first_group + group) * u32(p.filter.group) +
                (kForData ? source : target) * u32(p.filter.outer) +
                (kForData ? target : source) * u32(p.filter.channel),
            bool(at.inside & (first_group + group < u32(p.groups)))};
  }
};

// In shared memory, the lanes' runs of weights lie side by side, and each tap is padded by a run.
constexpr u32 kRun = kWeights < 4 ? kWeights : 4, kTapPitch = kLanes * kWeights + 4;
KS_INLINE u32 weight_at(u32 tap, u32 lane, u32 w) {
  return tap * kTapPitch + (w / kRun * kLanes + lane) * kRun + w % kRun;
}

constexpr u32 kStagesBytes = STAGES * STAGE_BYTES;
static_assert(kStagesBytes +
                      (kForWeights ? kThreads * kWeights : kTaps * kTapPitch) * sizeof(Sum) ==
                  SHARED_BYTES,
              "the manifest's SHARED_BYTES is out of step");

template <u32 Count>
KS_INLINE Pack<Sum, Count> read_as_sums(const char* from) {
  Pack<Sum, Count> sums;
  store_run(sums.item, *reinterpret_cast<const Pack<In, Count>*>(from));
  return sums;
}

// A thread's pixels in a tile. Threads go over the groups first, and then down the tile.
struct Strip {
  u32 lane = threadIdx.x % kLanes;
  u32 y = threadIdx.x / kLanes % kTileH, x = threadIdx.x / kLanes / kTileH * WAVE_M;

  // The source under a tap of the i-th pixel. The compiler merges the reads of the same place.
  KS_INLINE Pack<Sum, kSources> under(const char* patch, u32 i, u32 tap_y, u32 tap_x) const {
    const char* const own =
        patch + (y * STEP_H * PATCH_W + x * STEP_W) * Patch::kPitch + lane * kSources * sizeof(In);
    return read_as_sums<kSources>(own + (tap_y * GAP_H * PATCH_W + i * STEP_W + tap_x * GAP_W) *
                                            Patch::kPitch);
  }
};

KS_INLINE void convolve(const Walk& walk, const char* patch, const Sum* weights,
                        const Corner& tile) {
  const Strip strip;
  Pack<Sum, kTargets> sums[WAVE_M] = {};
#pragma unroll 1
  for (u32 y = walk.first_tap_y(); y < TAPS_H; ++y) {
#pragma unroll
    for (u32 n = 1; n <= TAPS_W; ++n) {
      // A tap that may be lacking comes last, where it can use what the others have read.
      const u32 x = RAGGED_W ? TAPS_W - n : n - 1;
      if (x < walk.first_tap_x()) continue;
      Pack<Sum, kRun> own[kWeights / kRun];
#pragma unroll
      for (u32 w = 0; w < kWeights; w += kRun) {
        own[w / kRun] = *reinterpret_cast<const Pack<Sum, kRun>*>(
            weights + weight_at(y * TAPS_W + x, strip.lane, w));
      }
#pragma unroll
      for (u32 i = 0; i < WAVE_M; ++i) {
        const auto source = strip.under(patch, i, y, x);
#pragma unroll
        for (u32 w = 0; w < kWeights; ++w)
          sums[i].item[w / SOURCE_C] += source.item[source_of(w)] * own[w / kRun].item[w % kRun];
      }
    }
  }
  constexpr u32 kTogether = kTargetVectors ? kTargets : 1;
#pragma unroll
  for (u32 i = 0; i < WAVE_M; ++i) {
#pragma unroll
    for (u32 j = 0; j < kTargets; j += kTogether) {
      const Element to = walk.in_target(tile, strip.y, strip.x + i, strip.lane * kTargets + j);
      Pack<Sum, kTogether> run;
#pragma unroll
      for (u32 n = 0; n < kTogether; ++n) run.item[n] = sums[i].item[j + n];
      if (to.inside) store_run(walk.target.data + to.offset, run);
    }
  }
}

// A thread's sums for the gradient of its weights.
struct WeightSums {
  Sum item[kTaps][kWeights] = {};

  KS_INLINE void add(const Walk& walk, const char* patch, const char* gradients,
                     const Corner& tile) {
    const Strip strip;
    const i32 pixels = walk.columns_from(tile) - i32(strip.x);
    if (i32(strip.y) >= walk.rows_from(tile) || pixels <= 0) return;
    const char* const own = gradients + strip.lane * kTargets * sizeof(In) +
                            (strip.y * kTileW + strip.x) * Gradients::kPitch;
#pragma unroll
    for (u32 tap = 0; tap < kTaps; ++tap) {
#pragma unroll
      for (u32 i = 0; i < WAVE_M; ++i) {
        const auto gradient = read_as_sums<kTargets>(own + i * Gradients::kPitch);
        const auto source = strip.under(patch, i, tap / TAPS_W, tap % TAPS_W);
#pragma unroll
        for (u32 w = 0; w < kWeights; ++w) {
          if (i32(i) < pixels)
            item[tap][w] += source.item[source_of(w)] * gradient.item[w / SOURCE_C];
        }
      }
    }
  }

  // Adds up the threads that have the same groups, as many taps at a time as fit the block's shared
  // memory, and calls `store(weight, total)`.
  template <class Store>
  KS_INLINE void drain(Sum* shared, Store store) const {
    constexpr u32 kTogether = SHARED_BYTES / sizeof(Sum) / (kThreads * kWeights);
    constexpr u32 kOfTap = kLanes * kWeights;
#pragma unroll
    for (u32 first = 0; first < kTaps; first += kTogether) {
      const u32 taps = kTaps - first < kTogether ? kTaps - first : kTogether;
      __syncthreads();
#pragma unroll
      for (u32 n = 0; n < taps * kWeights; ++n) {
        shared[(n / kWeights * kThreads + threadIdx.x) * kWeights + n % kWeights] =
            item[first + n / kWeights][n % kWeights];
      }
      __syncthreads();
#pragma unroll 1
      for (u32 n = threadIdx.x; n < taps * kOfTap; n += kThreads) {
        const u32 tap = n / kOfTap, w = n % kOfTap;
        Sum total = 0;
#pragma unroll 8
        for (u32 strip = 0; strip < kThreads / kLanes; ++strip)
          total += shared[tap * kThreads * kWeights + strip * kOfTap + w];
        store(Weight((w / SOURCE_C * kTaps + first + tap) * SOURCE_C + w % SOURCE_C), total);
      }
    }
  }
};

// blockIdx.x encodes the slice of the groups (fastest) and the phase.
extern "C" __global__ void WINDOW_BOUNDS conv(In* input, In* filter, Out* output, Sum* partials,
                                              i64 result_elements, u32 tile_columns, u32,
                                              CONV_PARAMETERS) {
  extern __shared__ __attribute__((aligned(128))) char shared[];

  const Problem p = CONV_PROBLEM;
  u32 phase = blockIdx.x;
  const u32 group = (kForData ? Divisor(tile_columns).take(phase) : blockIdx.x) * BLOCK_N;
  const Walk walk(p, input, output, phase, group, 0);
  if constexpr (kForWeights) {
    WeightSums sums;
    walk.walk<Gradients>(
        shared, [] {},
        [&](const char* patch, const char* gradients, const Corner& tile) {
          sums.add(walk, patch, gradients, tile);
        },
        [](const Corner&) {});
    sums.drain(reinterpret_cast<Sum*>(shared), [&](const Weight& weight, Sum total) {
      const Element to = weight.in_filter(p, walk, group);
      if (to.inside) store_weight(filter, partials, result_elements, to.offset, total);
    });
  } else {
    Sum* const weights = reinterpret_cast<Sum*>(shared + kStagesBytes);
    const auto copy_weights = [&] {
      copy_runs<Sum, kTaps * kLanes * kWeights, 1, false>(
          filter,
          [&](u32 i) {
            const Weight weight(i);
            return weights + weight_at(weight.tap, weight.lane(), weight.in_thread());
          },
          [&](u32 i, u32) { return Weight(i).in_filter(p, walk, group); });
    };
    walk.walk<Gradients>(
        shared, copy_weights,
        [&](const char* patch, const char*, const Corner& tile) {
          convolve(walk, patch, weights, tile);
        },
        [](const Corner&) {});
  }
}
