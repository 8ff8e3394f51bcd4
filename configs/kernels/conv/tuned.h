// What the schedules share: the types, the direction and the tile.
#pragma once

#include "directions.h"

using In = IN_TYPE;
using Out = OUT_TYPE;
using Sum = SUM_TYPE;

constexpr Direction kDirection = Direction::DIRECTION;
constexpr bool kForward = kDirection == Direction::forward;
constexpr bool kForData = kDirection == Direction::backward_data;
constexpr bool kForWeights = kDirection == Direction::backward_weight;

struct Shape {
  static constexpr int kBlockM = BLOCK_M, kBlockN = BLOCK_N, kBlockK = BLOCK_K;
  static constexpr int kWaveM = WAVE_M, kWaveN = WAVE_N;
  static constexpr int kStages = STAGES, kWaveSize = WAVE_SIZE;
};

// Only the forward pass has an `Out` other than `In`.
KS_INLINE Out* result_of(In* input, In* filter, Out* output) {
  return kForward ? output : reinterpret_cast<Out*>(kForWeights ? filter : input);
}
