#pragma once

// The interposer has two parts. The preloaded library stands in for the vendors' functions, and
// only describes each call. At the first call it loads the core, which counts and serves calls.
// This header is the interface between them, and names the variables that `ksweep` sets for both.

#include <cstdint>

#include "blas/gemm.hpp"

namespace ksweep::interposer {

/// The kernel library whose winners are served.
inline constexpr const char* kLibraryVariable = "KSWEEP_EXEC_LIBRARY";
/// Set if that library is for the host back end.
inline constexpr const char* kOnHostVariable = "KSWEEP_EXEC_ON_HOST";
/// Set if each problem's first served call is compared with the vendor's result.
inline constexpr const char* kCheckVariable = "KSWEEP_EXEC_CHECK";
/// The folder in which each process lists its calls.
inline constexpr const char* kCallsVariable = "KSWEEP_EXEC_CALLS";

/// A reference to a callable that outlives it.
template <class Result>
class Callback {
 public:
  template <class Callable>
  explicit Callback(const Callable* callable)
      : callable_(callable),
        call_([](const void* own) -> Result { return (*static_cast<const Callable*>(own))(); }) {}

  Result operator()() const { return call_(callable_); }

 private:
  const void* callable_;
  Result (*call_)(const void*);
};

/// The vendor's library that an application has called.
struct CalledLibrary {
  const char* name;     ///< As `blas::vendors` has it.
  const void* address;  ///< Of any function in its file.
};

struct Call {
  CalledLibrary library;
  Callback<bool> forward;           ///< Makes the vendor's call, and tells whether that succeeded.
  Callback<const char*> algorithm;  ///< Names what the vendor's library runs for this call.
  blas::Gemm gemm{};
  /// Its workspace is what the application has given to the library for this stream, if any.
  blas::Operands operands{};
  const char* why_no_problem = nullptr;  ///< Set if `gemm` does not say all that the call asks for.
};

/// Neither function throws, and any thread may call them.
class Core {
 public:
  /// False if `serve` would do nothing for any call of these sizes. It is much the quicker.
  virtual bool wants(std::int64_t m, std::int64_t n, std::int64_t k) noexcept = 0;
  /// False if the call must go to the vendor.
  virtual bool serve(const Call& call) noexcept = 0;

 protected:
  Core() = default;
  ~Core() = default;
};

/// The one function that a core's library exports.
using OpenCore = Core*();
inline constexpr const char* kOpenCore = "ksweep_interposer_core";

}  // namespace ksweep::interposer
