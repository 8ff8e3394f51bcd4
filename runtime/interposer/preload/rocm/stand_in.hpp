#pragma once

// AMD's symbols have no versions, so one definition stands in for every release.

#include <cstdio>

#include "blas/rocm/names.hpp"
#include "runtime/interposer/preload/description.hpp"
#include "runtime/interposer/preload/entry.hpp"
#include "runtime/interposer/preload/rocm/notes.hpp"

/// Declares `variable` as the vendor's function of this name.
#define KSWEEP_AMDS(variable, name) \
  static constinit ::ksweep::interposer::Next<decltype(::name)> variable(#name, nullptr)

namespace ksweep::interposer::rocm {

/// Room for any algorithm's name.
using AlgorithmName = std::array<char, 96>;

}  // namespace ksweep::interposer::rocm
