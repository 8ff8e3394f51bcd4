// The softmax and the output of a warpgroup, on sums as wgmma leaves them. A lane has parts of two
// rows, its two `half`s, which it shares with three other lanes.
#pragma once

#include <ksweep/wgmma.h>

#include "problem.h"

using Scores = GroupSums<Key, f32, BLOCK_N>;
using Sums = GroupSums<Value, f32, BLOCK_V>;

KS_INLINE f32 two_to(f32 x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// An online softmax. Weights are relative to a peak, which need not be the very highest score. It
// moves only when a weight would exceed 2 ** kSlack, so most steps need not rescale the sums.
class Softmax {
  static constexpr f32 kLog2E = 1.4426950408889634f, kSlack = 2;

 public:
  // Every score is to be multiplied by `scale`, which is positive.
  KS_INLINE explicit Softmax(f32 scale) : scale_(scale), factor_(scale * kLog2E) {}

  // Turns the scores into weights. Returns whether any of the wave's peaks has moved, in which
  // case the sums over earlier keys need a `rescale`.
  KS_INLINE bool advance(Scores& scores) {
    const f32 highest[2] = {own_highest(scores, 0), own_highest(scores, 1)};
    const f32 excess = fmaxf(highest[0] - peak_[0], highest[1] - peak_[1]);
    const bool moves = __any_sync(~0u, excess * factor_ > kSlack);
    if (moves) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const f32 before = peak_[half];
        peak_[half] = fmaxf(before, team_peak<4>(highest[half]));
        decay_[half] = two_to(__fmul_rn(before, factor_) - shift(half));
        total_[half] *= decay_[half];
      }
    }
#pragma unroll
    for (int s = 0; s < Scores::kSums; ++s)
      scores.item[s] = two_to(scores.item[s] * factor_ - shift(s / 2 % 2));
    count(scores);
    return moves;
  }

  KS_INLINE void rescale(Sums& sums) const {
#pragma unroll
    for (int s = 0; s < Sums::kSums; ++s) sums.item[s] *= decay_[s / 2 % 2];
  }

  // The sum of this lane's weights in both rows.
  KS_INLINE f32 own_total() const { return total_[0] + total_[1]; }

  // The sum of a row's weights, and the scaled score whose weight is 1.
  KS_INLINE f32 total(int half) const { return team_total<4>(total_[half]); }
  KS_INLINE f32 base(int half) const { return peak_[half] * scale_; }

 private:
  static KS_INLINE f32 own_highest(const Scores& scores, int half) {
    const f32* const own = scores.item + 2 * half;
    f32 even = own[0], odd = own[1];
#pragma unroll
    for (int s = 4; s < Scores::kSums; s += 4) {
      even = fmaxf(even, own[s]);
      odd = fmaxf(odd, own[s + 1]);
    }
    return fmaxf(even, odd);
  }

  KS_INLINE void count(const Scores& weights) {
    f32 added[4] = {weights.item[0], weights.item[1], weights.item[2], weights.item[3]};
#pragma unroll
    for (int s = 4; s < Scores::kSums; ++s) added[s % 4] += weights.item[s];
    total_[0] += added[0] + added[1];
    total_[1] += added[2] + added[3];
  }

  KS_INLINE f32 shift(int half) const { return __fmul_rn(shift_for(peak_[half]), factor_); }

  f32 scale_, factor_;
  f32 peak_[2] = {-INFINITY, -INFINITY}, total_[2] = {}, decay_[2] = {};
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
