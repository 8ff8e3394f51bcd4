// The softmax and the output of a warpgroup, on sums as wgmma leaves them. A lane has parts of two
// rows, its two `half`s, which it shares with three other lanes.
#pragma once

#include <ksweep/wgmma.h>

#include "problem.h"

#if BLOCK_N % 64 != 0
namespace ks {
KS_DEFINE_WGMMA(BLOCK_N)
}
#endif

using Scores = GroupSums<Key, f32, BLOCK_N>;
using Sums = GroupSums<Value, f32, BLOCK_V>;

KS_INLINE f32 two_to(f32 x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// A lane's weights, rounded and packed in pairs, as the product with V takes them.
using Weights = u32[Scores::kSums / 2];

// An online softmax. Weights are relative to a peak, which need not be the highest score so far. A
// step therefore does not look for that: it tries the peaks that it has, and starts again only if
// the weights come out too large.
class Softmax {
  static constexpr f32 kLog2E = 1.4426950408889634f;
  // The most that a lane's weights of one row and step may add up to. It is well within f16.
  static constexpr f32 kMostAdded = 1024;

 public:
  // Takes the first step. Every score is to be multiplied by `scale`, which is positive.
  KS_INLINE Softmax(f32 scale, const Scores& scores, Weights& weights)
      : scale_(scale), factor_(scale * kLog2E), peak_{highest(scores, 0), highest(scores, 1)} {
    weigh(scores, weights, total_);
  }

  // Takes a further step. `sums` are over the earlier keys, and are rescaled if the peaks move.
  KS_INLINE void advance(const Scores& scores, Weights& weights, Sums& sums) {
    f32 added[2];
    weigh(scores, weights, added);
    const bool lacks_peak = fminf(peak_[0], peak_[1]) == -INFINITY;
    if (__any_sync(~0u, lacks_peak | (fmaxf(added[0], added[1]) > kMostAdded))) {
      move_peaks(scores, sums);
      weigh(scores, weights, added);
    }
    total_[0] += added[0];
    total_[1] += added[1];
  }

  // The sum of a row's weights, and the scaled score whose weight is 1.
  KS_INLINE f32 total(int half) const { return team_total<4>(total_[half]); }
  KS_INLINE f32 base(int half) const { return peak_[half] * scale_; }

 private:
  static KS_INLINE f32 highest(const Scores& scores, int half) {
    const f32* const own = scores.item + 2 * half;
    f32 even = own[0], odd = own[1];
#pragma unroll
    for (int s = 4; s < Scores::kSums; s += 4) {
      even = fmaxf(even, own[s]);
      odd = fmaxf(odd, own[s + 1]);
    }
    return team_peak<4>(fmaxf(even, odd));
  }

  KS_INLINE void weigh(const Scores& scores, Weights& weights, f32 (&added)[2]) const {
#pragma unroll
    for (int i = 0; i < Scores::kSums / 2; ++i) {
      const int half = i % 2;
      const f32 even = weight_of(scores.item[2 * i], half);
      const f32 odd = weight_of(scores.item[2 * i + 1], half);
      weights[i] = bit_cast<u32>(cast_pair<Value>(even, odd));
      added[half] = i < 2 ? even + odd : added[half] + (even + odd);
    }
  }

  KS_INLINE void move_peaks(const Scores& scores, Sums& sums) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const f32 before = peak_[half];
      peak_[half] = fmaxf(before, highest(scores, half));
      const f32 decay =
          ADJUSTS ? weight_of(before, half) : two_to(__fmul_rn(before, factor_) - shift(half));
      total_[half] *= decay;
#pragma unroll
      for (int s = 2 * half; s < Sums::kSums; s += 4) {
        sums.item[s] *= decay;
        sums.item[s + 1] *= decay;
      }
    }
  }

  // One FMA is faster, but leaves the rounding error of the peak's product in the exponent. That is
  // huge if a bias such as -1e30 masks all keys so far.
  KS_INLINE f32 weight_of(f32 score, int half) const {
    return two_to(ADJUSTS ? (score - shift_for(peak_[half])) * factor_
                          : fmaf(score, factor_, -shift(half)));
  }

  KS_INLINE f32 shift(int half) const { return __fmul_rn(shift_for(peak_[half]), factor_); }

  f32 scale_, factor_;
  f32 peak_[2], total_[2];
};

// Whether the lane's first row has an infinity or a NaN. A value that is one leaves one in all
// rows.
KS_INLINE bool has_non_finite(const Sums& sums) {
  f32 even = 0, odd = 0;
#pragma unroll
  for (int s = 0; s < Sums::kSums; s += 4) {
    even += sums.item[s];
    odd += sums.item[s + 1];
  }
  return !(fabsf(even + odd) < INFINITY);
}

// Among four neighbouring lanes, word i of lane j changes places with word j of lane i.
KS_INLINE void transpose_in_team(u32 (&words)[4]) {
#pragma unroll
  for (int bit = 1; bit <= 2; bit *= 2) {
    const bool upper = threadIdx.x & bit;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (i & bit) continue;
      const u32 received = from_lane_xor(upper ? words[i] : words[i + bit], bit);
      words[i] = upper ? received : words[i];
      words[i + bit] = upper ? words[i + bit] : received;
    }
  }
}

// Writes the first `columns` of one of a lane's rows, times `factor`. Its elements lie `step`
// apart. The whole wave must take part.
template <class To>
KS_INLINE void store_row(To* to, i64 step, const Sums& sums, int half, f32 factor, int columns) {
  const auto pair_at = [&](int s) {
    return cast_pair<To>(sums.item[s + 2 * half] * factor, sums.item[s + 2 * half + 1] * factor);
  };
  if constexpr (WHOLE_RUNS && sizeof(To) == 2) {
    // The lanes trade their pairs, so that each can write 16 bytes at once.
#pragma unroll
    for (int s = 0; s < Sums::kSums; s += 16) {
      Pack<u32, 4> run;
#pragma unroll
      for (int i = 0; i < 4; ++i) run.item[i] = bit_cast<u32>(pair_at(s + 4 * i));
      transpose_in_team(run.item);
      const int column = Sums::column(0, s) + threadIdx.x % 4 * 8;
      if (column < columns) *reinterpret_cast<Pack<u32, 4>*>(to + column) = run;
    }
  } else {
#pragma unroll
    for (int s = 0; s < Sums::kSums; s += 4) {
      const int column = Sums::column(threadIdx.x % 32, s);
      const auto pair = pair_at(s);
      if (column >= columns) continue;
      if constexpr (WHOLE_RUNS) {
        *reinterpret_cast<Pack<To, 2>*>(to + column) = pair;
      } else {
        to[column * step] = pair.item[0];
        if (column + 1 < columns) to[(column + 1) * step] = pair.item[1];
      }
    }
  }
}
