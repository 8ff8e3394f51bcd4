#pragma once

// The HIP runtime. For NVIDIA, the few calls that ksweep uses are mapped onto the CUDA driver API,
// so that both vendors run the same executor.

#ifndef KSWEEP_ON_CUDA
#include <hip/hip_runtime_api.h>

inline constexpr const char* kBackendName = "hip";
inline constexpr bool kOnCuda = false;

/// AMD kernels may use all of a block's shared memory without asking.
inline hipError_t allow_dynamic_shared(hipFunction_t /*function*/, int /*bytes*/) {
  return hipSuccess;
}
#else
#include <cuda.h>

#include <cstdio>

inline constexpr const char* kBackendName = "cuda";
inline constexpr bool kOnCuda = true;

// NOLINTBEGIN(readability-identifier-naming, modernize-avoid-c-arrays): these are HIP's names and
// types.
using hipError_t = CUresult;
using hipStream_t = CUstream;
using hipEvent_t = CUevent;
using hipModule_t = CUmodule;
using hipFunction_t = CUfunction;
using hipUUID = CUuuid;
using hipDeviceptr_t = void*;

inline constexpr auto hipSuccess = CUDA_SUCCESS;
inline constexpr auto hipErrorOutOfMemory = CUDA_ERROR_OUT_OF_MEMORY;
inline constexpr auto hipErrorNotFound = CUDA_ERROR_NOT_FOUND;
inline constexpr auto hipStreamDefault = CU_STREAM_DEFAULT;
inline constexpr auto hipHostMallocMapped = CU_MEMHOSTALLOC_DEVICEMAP;
inline constexpr auto hipHostMallocCoherent = 0;
inline constexpr auto HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK =
    CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;

inline constexpr auto hipInit = cuInit;
inline constexpr auto hipGetDeviceCount = cuDeviceGetCount;
inline constexpr auto hipDeviceGet = cuDeviceGet;
inline constexpr auto hipDeviceGetPCIBusId = cuDeviceGetPCIBusId;
// Before CUDA 13, only this version tells MIG slices apart.
inline constexpr auto hipDeviceGetUuid = cuDeviceGetUuid_v2;
inline constexpr auto hipDriverGetVersion = cuDriverGetVersion;
inline constexpr auto hipStreamCreateWithFlags = cuStreamCreate;
inline constexpr auto hipEventCreateWithFlags = cuEventCreate;
inline constexpr auto hipStreamSynchronize = cuStreamSynchronize;
inline constexpr auto hipDeviceSynchronize = cuCtxSynchronize;
inline constexpr auto hipStreamDestroy = cuStreamDestroy;
inline constexpr auto hipEventRecord = cuEventRecord;
inline constexpr auto hipEventElapsedTime = cuEventElapsedTime;
inline constexpr auto hipEventDestroy = cuEventDestroy;
inline constexpr auto hipHostMalloc = cuMemHostAlloc;
inline constexpr auto hipHostFree = cuMemFreeHost;
inline constexpr auto hipModuleLoadData = cuModuleLoadData;
inline constexpr auto hipModuleUnload = cuModuleUnload;
inline constexpr auto hipModuleGetFunction = cuModuleGetFunction;
inline constexpr auto hipModuleLaunchKernel = cuLaunchKernel;
inline constexpr auto hipFuncGetAttribute = cuFuncGetAttribute;

inline CUdeviceptr address_of(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

inline hipError_t hipGetLastError() { return hipSuccess; }  // The driver API keeps none.
inline hipError_t hipMalloc(void** pointer, size_t bytes) {
  return cuMemAlloc(reinterpret_cast<CUdeviceptr*>(pointer), bytes);
}
inline hipError_t hipFree(void* pointer) { return cuMemFree(address_of(pointer)); }
inline hipError_t hipHostGetDevicePointer(void** device, void* host, unsigned flags) {
  return cuMemHostGetDevicePointer(reinterpret_cast<CUdeviceptr*>(device), host, flags);
}
inline hipError_t hipMemsetD8Async(void* to, unsigned char value, size_t bytes,
                                   hipStream_t stream) {
  return cuMemsetD8Async(address_of(to), value, bytes, stream);
}
inline hipError_t hipMemcpyDtoDAsync(void* to, void* from, size_t bytes, hipStream_t stream) {
  return cuMemcpyDtoDAsync(address_of(to), address_of(from), bytes, stream);
}
inline hipError_t hipMemcpyHtoDAsync(void* to, void* from, size_t bytes, hipStream_t stream) {
  return cuMemcpyHtoDAsync(address_of(to), from, bytes, stream);
}
inline hipError_t hipModuleGetGlobal(void** pointer, size_t* bytes, hipModule_t module,
                                     const char* name) {
  return cuModuleGetGlobal(reinterpret_cast<CUdeviceptr*>(pointer), bytes, module, name);
}
inline hipError_t hipMemcpyDtoHAsync(void* to, void* from, size_t bytes, hipStream_t stream) {
  return cuMemcpyDtoHAsync(to, address_of(from), bytes, stream);
}

inline const char* hipGetErrorName(hipError_t error) {
  const char* text = nullptr;
  return cuGetErrorName(error, &text) == CUDA_SUCCESS ? text : "unknown error";
}

inline const char* hipGetErrorString(hipError_t error) {
  const char* text = nullptr;
  return cuGetErrorString(error, &text) == CUDA_SUCCESS ? text : "unknown error";
}

inline hipError_t hipSetDevice(int index) {
  CUdevice device = 0;
  CUcontext context = nullptr;
  hipError_t error = cuDeviceGet(&device, index);
  if (error == hipSuccess) error = cuDevicePrimaryCtxRetain(&context, device);
  return error == hipSuccess ? cuCtxSetCurrent(context) : error;
}

/// As in the runtime API, a thread without a context gets the first device.
inline hipError_t hipGetDevice(int* index) {
  const hipError_t error = cuCtxGetDevice(index);
  return error == CUDA_ERROR_INVALID_CONTEXT ? hipSetDevice(*index = 0) : error;
}

struct hipDeviceProp_t {
  char name[256];
  char gcnArchName[256];
  size_t totalGlobalMem, sharedMemPerBlock;
  int major, minor, multiProcessorCount, warpSize, maxThreadsPerBlock, l2CacheSize, clockRate;
};

inline hipError_t hipGetDeviceProperties(hipDeviceProp_t* p, int index) {
  CUdevice device = 0;
  hipError_t error = cuDeviceGet(&device, index);
  if (error == hipSuccess) error = cuDeviceGetName(p->name, sizeof p->name, device);
  if (error == hipSuccess) error = cuDeviceTotalMem(&p->totalGlobalMem, device);
  const auto get = [&](CUdevice_attribute attribute) {
    int value = 0;
    if (error == hipSuccess) error = cuDeviceGetAttribute(&value, attribute, device);
    return value;
  };
  p->major = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  p->minor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  p->multiProcessorCount = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  p->warpSize = get(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  p->maxThreadsPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  p->l2CacheSize = get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  p->clockRate = get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
  p->sharedMemPerBlock =
      static_cast<size_t>(get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
  static_cast<void>(
      std::snprintf(p->gcnArchName, sizeof p->gcnArchName, "sm_%d%d", p->major, p->minor));
  return error;
}
// NOLINTEND(readability-identifier-naming, modernize-avoid-c-arrays)

/// NVIDIA kernels must opt in to more than 48 KiB of shared memory.
inline hipError_t allow_dynamic_shared(hipFunction_t function, int bytes) {
  return cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes);
}
#endif
