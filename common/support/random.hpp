#pragma once

#include <cstdint>

namespace ksweep {

/// The SplitMix64 generator. The standard distributions differ between libraries, and a seed must
/// give the same trials everywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : state_(mix(mix(seed) + stream)) {}

  std::uint64_t next() { return mix(state_ += kStep); }
  std::uint64_t below(std::uint64_t bound) {
    const std::uint64_t drawn = next();
    return bound == 1 ? 0 : drawn % bound;  // Most parameters have one value, and division is slow.
  }

  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27U)) * 0x94d049bb133111eb;
    return x ^ (x >> 31U);
  }

 private:
  static constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15;

  std::uint64_t state_;
};

}  // namespace ksweep
