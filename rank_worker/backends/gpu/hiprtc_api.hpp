#pragma once

// The hiprtc API. For NVIDIA it is mapped onto NVRTC, and the code is a cubin: PTX would move the
// last and slowest step of a build into the executor.

#ifndef KSWEEP_ON_CUDA
#include <hip/hiprtc.h>
#else
#include <nvrtc.h>

// NOLINTBEGIN(readability-identifier-naming): these are HIP's names.
using hiprtcResult = nvrtcResult;
using hiprtcProgram = nvrtcProgram;

inline constexpr auto HIPRTC_SUCCESS = NVRTC_SUCCESS;
inline constexpr auto hiprtcVersion = nvrtcVersion;
inline constexpr auto hiprtcGetErrorString = nvrtcGetErrorString;
inline constexpr auto hiprtcCreateProgram = nvrtcCreateProgram;
inline constexpr auto hiprtcDestroyProgram = nvrtcDestroyProgram;
inline constexpr auto hiprtcCompileProgram = nvrtcCompileProgram;
inline constexpr auto hiprtcGetProgramLogSize = nvrtcGetProgramLogSize;
inline constexpr auto hiprtcGetProgramLog = nvrtcGetProgramLog;
// NOLINTEND(readability-identifier-naming)
#endif
