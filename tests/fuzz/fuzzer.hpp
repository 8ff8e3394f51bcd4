#pragma once

// A fuzzer defines `try_input`. It may refuse its input with an Error; any other exception, and
// whatever the sanitizers find, is a fault.

#include <cstdint>
#include <string>

#include "common/support/error.hpp"

namespace ksweep {

void try_input(const std::string& text);

}  // namespace ksweep

// NOLINTNEXTLINE(readability-identifier-naming,misc-definitions-in-headers): libFuzzer's entry.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    ksweep::try_input(std::string(data, data + size));
  } catch (const ksweep::Error&) {
    return 0;
  }
  return 0;
}
