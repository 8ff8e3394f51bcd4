#pragma once

#include "common/protocol/record.hpp"
#include "common/support/files.hpp"
#include "common/support/random.hpp"

namespace ksweep {

inline DeviceFacts stand_in_device() {
  DeviceFacts facts = facts_of_architecture("sm_90");
  facts.backend = facts.name = "stand_in";
  return facts;
}

/// The outcome of a passed trial, with STAND_IN_SAMPLES made-up timings.
inline Outcome stand_in_outcome(std::uint64_t seed) {
  static const std::size_t samples = std::stoul(environment("STAND_IN_SAMPLES"));
  Random random(seed);
  const auto time_us = static_cast<float>(100 + random.below(900));
  Outcome outcome{Status::pass, "", std::vector<float>(samples), 0, 0, 0};
  for (float& sample : outcome.samples_us)
    sample = time_us + (static_cast<float>(random.below(1000)) / 1000);
  return outcome;
}

}  // namespace ksweep
