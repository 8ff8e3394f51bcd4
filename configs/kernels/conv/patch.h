// The schedule for few summed channels. The matrix instruction reads its im2col operand straight
// from the patch, and a block's part of the filter stays in shared memory, or its gradient in
// registers.
//
// A *term* is a tap and a channel of the source. The instruction takes 16 terms that are adjacent
// in the patch: either channels of one pixel or, with up to 8 channels, of neighbouring pixels.
#pragma once

#include <ksweep/tile.h>

#include "windows.h"

using Walk = Windows<0, 0>;
using Mma = Tile<In, Sum, 1, WAVE_SIZE, true>;
static_assert(Mma::kK == kTileSize);

// Each row of the filter is padded to whole steps of the instruction.
constexpr u32 kRowTerms = (TAPS_W * PATCH_C + kTileSize - 1) / kTileSize * kTileSize;
constexpr u32 kTerms = TAPS_H * kRowTerms;
constexpr u32 kPiecesM = WAVE_M / kTileSize, kPiecesN = BLOCK_N / kTileSize;

// The patch as a StageLayout, with a line of terms for each pixel of the tile. Offsets within a
// piece of 16 by 16 are the same for all pieces.
struct PatchLayout {
  using T = In;
  static constexpr bool kKMajor = !kForWeights;
  static constexpr int kPitch = 0;  // Pieces are found by `offset` alone.

  static KS_INLINE u32 offset(u32 pixel, u32 byte) {
    constexpr u32 kRowBytes = kRowTerms * sizeof(In), kTapBytes = PATCH_C * sizeof(In);
    const u32 y = pixel / kTileW * STEP_H + byte / kRowBytes * GAP_H;
    const u32 x = pixel % kTileW * STEP_W + byte % kRowBytes / kTapBytes * GAP_W;
    return (y * Patch::kColumns + x) * Patch::kPitch + byte % kTapBytes;
  }
  static KS_INLINE const In* element(const char* patch, int pixel, int term) {
    return reinterpret_cast<const In*>(patch + offset(pixel, term * sizeof(In)));
  }
};

// The tile of the target, with a line of channels for each pixel.
using TargetLayout = StageLayout<In, BLOCK_N, BLOCK_M, false, false>;
using Gradients = Rectangle<kTileH, kTileW, BLOCK_N, TargetLayout::kPitch>;
// The filter's lines run along its input channels.
using FilterLayout = StageLayout<In, BLOCK_N, kTerms, kForward, false>;

constexpr u32 kStagesBytes = STAGES * (Patch::kBytes + (kForWeights ? Gradients::kBytes : 0));
static_assert(kStagesBytes + (kForWeights ? 0 : FilterLayout::kBytes + TargetLayout::kBytes) ==
                  SHARED_BYTES,
              "the manifest's SHARED_BYTES is out of step");

// The block's part of the filter.
struct Weights {
  const Problem& p;
  const Walk& walk;
  u32 group, first_channel;

  KS_INLINE Element at(u32 channel, u32 term) const {
    const u32 source = term % PATCH_C;
    const Element tap = walk.tap(p.filter, term / kRowTerms, term % kRowTerms / PATCH_C);
    return {tap.offset + group * u32(p.filter.group) +
                (kForData ? source : first_channel + channel) * u32(p.filter.outer) +
                (kForData ? first_channel + channel : source) * u32(p.filter.channel),
            bool(tap.inside & (source < SOURCE_C) & (channel < walk.target.channels))};
  }

  KS_INLINE void copy(char* to, const In* filter) const {
    constexpr u32 kLength = 16 / sizeof(In), kRuns = FilterLayout::kLineLength / kLength;
    copy_runs<In, FilterLayout::kLines * kRuns, kLength, VECTOR_B == 16>(
        filter, [&](u32 i) { return to + FilterLayout::offset(i / kRuns, i % kRuns * 16); },
        [&](u32 i, u32 e) {
          const u32 line = i / kRuns, item = i % kRuns * kLength + e;
          return kForward ? at(line, item) : at(item, line);
        });
  }
};

// A wave's WAVE_M rows by BLOCK_N channels. The rows are pixels, or in the weight gradient terms.
struct WaveSums {
  u32 lane = threadIdx.x % WAVE_SIZE, first_row = threadIdx.x / WAVE_SIZE * WAVE_M;
  Mma::Sums pieces[kPiecesM][kPiecesN] = {};

  // Adds 16 steps of the sum. `a(row)` and `b(channel)` give the places of the operands' pieces.
  template <class LayoutB, class PlaceA, class PlaceB>
  KS_INLINE void add(PlaceA a, PlaceB b) {
    Mma::A rows[kPiecesM];
#pragma unroll
    for (u32 i = 0; i < kPiecesM; ++i)
      rows[i] = Mma::load_a<PatchLayout>(a(first_row + i * kTileSize), 0, 0, lane);
#pragma unroll
    for (u32 j = 0; j < kPiecesN; ++j) {
      const Mma::B columns = Mma::load_b<LayoutB>(b(j * kTileSize), 0, 0, lane);
#pragma unroll
      for (u32 i = 0; i < kPiecesM; ++i) Mma::multiply(pieces[i][j], rows[i], columns);
    }
  }

  KS_INLINE void add_terms(const char* patch, const char* weights) {
#pragma unroll(TAPS_H * kRowTerms <= 320 ? TAPS_H : 1)
    for (u32 y = 0; y < TAPS_H; ++y) {
#pragma unroll
      for (u32 in_row = 0; in_row < kRowTerms; in_row += kTileSize) {
        const u32 term = y * kRowTerms + in_row;
        const char* const under = patch + y * PatchLayout::offset(0, kRowTerms * sizeof(In)) +
                                  PatchLayout::offset(0, in_row * sizeof(In));
        add<FilterLayout>([&](u32 pixel) { return under + PatchLayout::offset(pixel, 0); },
                          [&](u32 channel) {
                            return weights + FilterLayout::offset(kForward ? channel : term,
                                                                  (kForward ? term : channel) *
                                                                      sizeof(In));
                          });
      }
    }
  }

  // Rows past the last term repeat the last piece. Their sums are never stored.
  KS_INLINE void add_pixels(const char* patch, const char* gradients) {
#pragma unroll
    for (u32 pixel = 0; pixel < BLOCK_M; pixel += kTileSize) {
      add<TargetLayout>(
          [&](u32 term) {
            return patch + PatchLayout::offset(pixel, 0) +
                   PatchLayout::offset(0, min(term, kTerms - kTileSize) * sizeof(In));
          },
          [&](u32 channel) {
            return gradients + TargetLayout::offset(pixel, channel * sizeof(In));
          });
    }
  }

  // Calls `store(row, channel, sums)` for each of the lane's runs along the channels.
  template <class Store>
  KS_INLINE void drain(Store store) const {
#ifdef KS_MMA
    constexpr int kRun = kForWeights ? 1 : 2;
#else
    constexpr int kRun = 1;
#endif
#pragma unroll
    for (u32 n = 0; n < kPiecesM * kPiecesN; ++n) {
      const u32 i = n / kPiecesN, j = n % kPiecesN;
#pragma unroll
      for (int s = 0; s < Mma::kSums; s += kRun) {
        Pack<Sum, kRun> run;
#pragma unroll
        for (int e = 0; e < kRun; ++e) run.item[e] = pieces[i][j].item[s + e];
        store(first_row + i * kTileSize + Mma::row<PatchLayout>(lane, s),
              j * kTileSize + Mma::column<TargetLayout>(lane, s), run);
      }
    }
  }
};

// Writes a tile from shared memory. Neighbouring threads take what is adjacent in the target.
KS_INLINE void store_tile(const Walk& walk, const char* results, const Corner& tile) {
  constexpr u32 kLength = kTargetVectors ? 16 / sizeof(Out) : 1, kRuns = BLOCK_N / kLength;
  using Run = Pack<u32, 4>;
  const bool along_channels = kTargetVectors || walk.target.strides.channel == 1;
#pragma unroll 4
  for (u32 first = 0; first < BLOCK_M * kRuns; first += kThreads) {
    const u32 i = first + threadIdx.x, pixel = along_channels ? i / kRuns : i % BLOCK_M;
    const u32 channel = (along_channels ? i % kRuns : i / BLOCK_M) * kLength;
    const Element to = walk.in_target(tile, pixel / kTileW, pixel % kTileW, channel);
    if (!to.inside || (BLOCK_M * kRuns % kThreads != 0 && i >= BLOCK_M * kRuns)) continue;
    const char* const from = results + TargetLayout::offset(pixel, channel * sizeof(Out));
    if constexpr (kTargetVectors) {
      *reinterpret_cast<Run*>(walk.target.data + to.offset) = *reinterpret_cast<const Run*>(from);
    } else {
      walk.target.data[to.offset] = *reinterpret_cast<const Out*>(from);
    }
  }
}

// blockIdx.x encodes, fastest first, the slice of the target's channels, the group and the phase.
extern "C" __global__ void WINDOW_BOUNDS conv(In* input, In* filter, Out* output, Sum* partials,
                                              i64 result_elements, u32 tile_columns, u32,
                                              CONV_PARAMETERS) {
  extern __shared__ __attribute__((aligned(128))) char shared[];

  const Problem p = CONV_PROBLEM;
  u32 phase = blockIdx.x;
  const u32 first_channel = Divisor(tile_columns).take(phase) * BLOCK_N;
  const u32 group = kForData ? Divisor(groups).take(phase) : phase;
  const Walk walk(p, input, output, phase, group, first_channel);
  const Weights weights{p, walk, group, first_channel};
  if constexpr (kForWeights) {
    WaveSums sums;
    walk.walk<Gradients>(
        shared, [] {},
        [&](const char* stage, const Corner&) { sums.add_pixels(stage, stage + Patch::kBytes); },
        [](const Corner&) {});
    sums.drain([&](u32 term, u32 channel, const auto& run) {
      const Element to = weights.at(channel, term);
      if (to.inside) store_weight(filter, partials, result_elements, to.offset, run.item[0]);
    });
  } else {
    char *const staged = shared + kStagesBytes, *const results = staged + FilterLayout::kBytes;
    walk.walk<Gradients>(
        shared, [&] { weights.copy(staged, filter); },
        [&](const char* patch, const Corner&) {
          WaveSums sums;
          sums.add_terms(patch, staged);
          sums.drain([&](u32 pixel, u32 channel, const auto& run) {
            char* const to = results + TargetLayout::offset(pixel, channel * sizeof(Out));
            store_run(reinterpret_cast<Out*>(to), run);
          });
        },
        [&](const Corner& tile) { store_tile(walk, results, tile); });
  }
}
