#pragma once

#include <string>

#include "blas/library.hpp"
#include "runtime/interposer/call.hpp"

namespace ksweep::interposer {

/// Opens the very file that the application has called.
std::unique_ptr<blas::Library> open_called(const CalledLibrary& called);

/// Writes a line to standard error, after ksweep's name. A process prints each line once.
void say_once(const std::string& message);

struct GemmHash {
  std::size_t operator()(const blas::Gemm& gemm) const {
    std::size_t hash = 0;
    for (const std::int64_t size : {gemm.m, gemm.n, gemm.k})
      hash = (hash * 1'000'003) + static_cast<std::size_t>(size);
    return hash;
  }
};

/// The problem as a line of a list, without its calls.
std::string problem_line(const blas::Gemm& gemm);

}  // namespace ksweep::interposer
