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

  static KS_INLINE u32 offset(u32 pixel, u32 byte) {
    constexpr u32 kRowBytes = kRowTerms * sizeof(In), kTapBytes = PATCH_C * sizeof(In);
    const u32 y = pixel / kTileW * STEP_H + byte / kRowBytes * GAP_H;
    const u32 x = pixel % kTileW * STEP_W + byte % kRowBytes / kTapBytes * GAP_W;
    return (y * PATCH_W + x) * Patch::kPitch + byte % kTapBytes;
  }
  static KS_INLINE const In* element(const char* patch, int pixel, int term) {
    return reinterpret_cast<const In*>(patch + offset(pixel, term * sizeof(In)));
  }
};

// The other operand is the filter, whose lines run along its input channels, or in the weight
// gradient the tile of the target.
constexpr u32 kDepth = kForWeights ? BLOCK_M : kTerms;
#if PATCH_WGMMA
using Other = PanelLayout<In, BLOCK_N, kForward ? (kDepth + 63) / 64 * 64 : kDepth, kForward>;
#else
using Other = StageLayout<In, BLOCK_N, kDepth, kForward, false>;
#endif
// A tile of sums on its way out.
using Results = PixelLayout<BLOCK_M, BLOCK_N, BLOCK_N * sizeof(Out) + 16>;

constexpr u32 kStagesAt = kForWeights ? 0 : Other::kBytes + Results::kBytes;
static_assert(kStagesAt + STAGES * STAGE_BYTES == SHARED_BYTES,
              "the manifest's SHARED_BYTES is out of step");

template <class Layout>
struct InBytes : Layout {
  static constexpr int kPitch = 1;
};

// A lane's share of the piece that starts `bytes` into a stage.
template <class Layout, bool IsA>
KS_INLINE Mma::A read_piece(const char* stage, u32 bytes, u32 lane) {
#ifdef KS_MMA
  // As a number of one-byte lines, a constant offset becomes part of the instruction.
  return Mma::load<InBytes<Layout>, IsA>(stage, Layout::kKMajor ? bytes : 0,
                                         Layout::kKMajor ? 0 : bytes, lane);
#else
  return Mma::load_a<Layout>(stage + bytes, 0, 0, lane);
#endif
}

// Puts zeros for the values of k in a piece of rows that are not `wanted(k)`.
template <class Wanted>
KS_INLINE void keep_only(Mma::A& rows, u32 lane, Wanted wanted) {
#ifdef KS_MMA
#pragma unroll
  for (u32 i = 0; i < 4; ++i) {
    const u32 k = i / 2 * 8 + lane % 4 * 2;
    rows.item[0][i] &= (wanted(k) ? 0xffffu : 0) | (wanted(k + 1) ? 0xffff0000u : 0);
  }
#else
#pragma unroll
  for (u32 i = 0; i < Mma::kItems; ++i) {
    if (!wanted(lane / 16 % Mma::kSets * Mma::kItems + i)) rows.item[0].item[i] = In{};
  }
#endif
}

// The terms that belong to a tap, and not to a row's padding or to what a phase lacks.
struct RealTerms {
  u32 first_y, first_x;

  KS_INLINE void keep(Mma::A& rows, u32 step, u32 lane) const {
    const u32 y = step * kTileSize / kRowTerms, first = step * kTileSize % kRowTerms;
    const bool row_exists = y > 0 || first_y == 0;
    keep_only(rows, lane, [&](u32 k) {
      const u32 x = (first + k) / PATCH_C;
      return row_exists & (x > 0 || first_x == 0) & (x < TAPS_W);
    });
  }
};

// In the weight gradient, the pixels of a tile that lie in the target.
struct RealPixels {
  i32 height, width;

  KS_INLINE void keep(Mma::A& rows, u32 step, u32 lane) const {
    keep_only(rows, lane, [&](u32 k) {
      const i32 y = step * kTileSize / kTileW + k / kTileW;
      const i32 x = step * kTileSize % kTileW + k % kTileW;
      return (y < height) & (x < width);
    });
  }
};

// The same for a tile that lies wholly inside.
struct AllPixels {
  KS_INLINE void keep(Mma::A&, u32, u32) const {}
};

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
    constexpr u32 kLength = 16 / sizeof(In), kRuns = (kForward ? kTerms : BLOCK_N) / kLength;
    copy_runs<In, Other::kLines * kRuns, kLength, VECTOR_B == 16>(
        filter, [&](u32 i) { return to + Other::offset(i / kRuns, i % kRuns * 16); },
        [&](u32 i, u32 e) {
          const u32 line = i / kRuns, item = i % kRuns * kLength + e;
          return kForward ? at(line, item) : at(item, line);
        });
  }
};

// A wave's WAVE_M rows by BLOCK_N channels. The rows are pixels, or in the weight gradient terms.
struct WaveSums {
  static constexpr u32 kSteps = kDepth / kTileSize;
  u32 lane = threadIdx.x % WAVE_SIZE, first_row = threadIdx.x / WAVE_SIZE * WAVE_M;

  // Rows past the last term repeat the last piece. Their sums are never stored.
  template <class Real>
  KS_INLINE Mma::A read_rows(const char* patch, const Real& real, u32 i, u32 step) const {
    const u32 row = first_row + i * kTileSize, k = step * kTileSize;
    const u32 own = kForWeights ? PatchLayout::offset(0, min(row, kTerms - kTileSize) * sizeof(In))
                                : PatchLayout::offset(row, 0);
    const u32 along =
        kForWeights ? PatchLayout::offset(k, 0) : PatchLayout::offset(0, k * sizeof(In));
    Mma::A rows = read_piece<PatchLayout, true>(patch + own, along, lane);
    real.keep(rows, step, lane);
    return rows;
  }

#if PATCH_WGMMA
  // wgmma takes each wave's rows from registers, in the same order as mma.sync.
  GroupSums<In, Sum, BLOCK_N> pieces[kPiecesM] = {};

  KS_INLINE Sum sum(u32 i, u32 j, u32 s) const { return pieces[i].item[j * Mma::kSums + s]; }

  // Reads the rows of a batch of steps while the last batch is multiplied.
  template <class Real>
  KS_INLINE void add(const char* patch, const Real& real, const char* other) {
    constexpr u32 kBatch = kPiecesM == 1 ? 3 : kPiecesM == 2 ? 2 : 1;
    const u64 columns = Other::describe(other, 0);
#pragma unroll
    for (auto& piece : pieces) piece.pin();
#pragma unroll
    for (u32 first = 0; first < kSteps; first += kBatch) {
      const u32 count = (kSteps - first < kBatch ? kSteps - first : kBatch) * kPiecesM;
      Mma::A rows[kBatch * kPiecesM];
#pragma unroll
      for (u32 n = 0; n < count; ++n)
        rows[n] = read_rows(patch, real, n % kPiecesM, first + n / kPiecesM);
      begin_products();
#pragma unroll
      for (u32 n = 0; n < count; ++n) {
        pieces[n % kPiecesM].multiply<Other>(
            rows[n].item[0], columns + Other::along_k((first + n / kPiecesM) * kTileSize), true);
      }
      commit_products();
      await_products<1>();
    }
    await_products<0>();
#pragma unroll
    for (auto& piece : pieces) piece.pin();
  }
#else
  Mma::Sums pieces[kPiecesM][kPiecesN] = {};

  KS_INLINE Sum sum(u32 i, u32 j, u32 s) const { return pieces[i][j].item[s]; }

  template <class Real>
  KS_INLINE void add(const char* patch, const Real& real, const char* other) {
#pragma unroll
    for (u32 step = 0; step < kSteps; ++step) {
      Mma::A rows[kPiecesM];
#pragma unroll
      for (u32 i = 0; i < kPiecesM; ++i) rows[i] = read_rows(patch, real, i, step);
#pragma unroll
      for (u32 j = 0; j < kPiecesN; ++j) {
        const u32 line = (kForward ? j : step) * kTileSize,
                  item = (kForward ? step : j) * kTileSize;
        const Mma::B columns =
            read_piece<Other, false>(other, Other::offset(line, item * sizeof(In)), lane);
#pragma unroll
        for (u32 i = 0; i < kPiecesM; ++i) Mma::multiply(pieces[i][j], rows[i], columns);
      }
    }
  }
#endif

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
        for (int e = 0; e < kRun; ++e) run.item[e] = sum(i, j, s + e);
        store(first_row + i * kTileSize + Mma::row<PatchLayout>(lane, s),
              j * kTileSize + Mma::column<Other>(lane, s), run);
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
    const char* const from = results + Results::offset(pixel, channel * sizeof(Out));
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
  extern __shared__ __attribute__((aligned(1024))) char shared[];

  const Problem p = CONV_PROBLEM;
  u32 phase = blockIdx.x;
  const u32 first_channel = Divisor(tile_columns).take(phase) * BLOCK_N;
  const u32 group = kForData ? Divisor(groups).take(phase) : phase;
  const Walk walk(p, input, output, phase, group, first_channel);
  const Weights weights{p, walk, group, first_channel};
  if constexpr (kForWeights) {
    WaveSums sums;
    walk.walk<Other>(
        shared, [] {},
        [&](const char* patch, const char* gradients, const Corner& tile) {
          const RealPixels real{walk.rows_from(tile), walk.columns_from(tile)};
          if (real.height >= i32{kTileH} && real.width >= i32{kTileW}) {
            sums.add(patch, AllPixels{}, gradients);
          } else {
            sums.add(patch, real, gradients);
          }
        },
        [](const Corner&) {});
    sums.drain([&](u32 term, u32 channel, const auto& run) {
      const Element to = weights.at(channel, term);
      if (to.inside) store_weight(filter, partials, result_elements, to.offset, run.item[0]);
    });
  } else {
    char* const results = shared + Other::kBytes;
    walk.walk<Other>(
        shared + kStagesAt, [&] { weights.copy(shared, filter); },
        [&](const char* patch, const char*, const Corner&) {
          WaveSums sums;
          sums.add(patch, RealTerms{walk.first_tap_y(), walk.first_tap_x()}, shared);
          sums.drain([&](u32 pixel, u32 channel, const auto& run) {
            char* const to = results + Results::offset(pixel, channel * sizeof(Out));
            store_run(reinterpret_cast<Out*>(to), run);
          });
        },
        [&](const Corner& tile) { store_tile(walk, results, tile); });
  }
}
