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
    return static_cast<std::size_t>((((gemm.m * 8191) + gemm.n) * 8191) + gemm.k);
  }
};

/// The problem as a line of a list, without its calls.
std::string problem_line(const blas::Gemm& gemm);

}  // namespace ksweep::interposer
