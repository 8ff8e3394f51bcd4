#include "common/launch/gpu/gpu_module.hpp"
#include "runtime/interposer/core/device.hpp"

namespace ksweep::interposer::device {
namespace {

hipStream_t native(Stream stream) { return static_cast<hipStream_t>(stream); }

#ifdef KSWEEP_ON_CUDA
// NOLINTBEGIN(readability-identifier-naming): these are HIP's names.
using hipStreamCaptureStatus = CUstreamCaptureStatus;
using hipStreamCaptureMode = CUstreamCaptureMode;
using hipMemPool_t = CUmemoryPool;
using hipMemPoolProps = CUmemPoolProps;
constexpr auto hipStreamCaptureStatusNone = CU_STREAM_CAPTURE_STATUS_NONE;
constexpr auto hipStreamCaptureModeRelaxed = CU_STREAM_CAPTURE_MODE_RELAXED;
constexpr auto hipMemAllocationTypePinned = CU_MEM_ALLOCATION_TYPE_PINNED;
constexpr auto hipMemLocationTypeDevice = CU_MEM_LOCATION_TYPE_DEVICE;
constexpr auto hipMemPoolAttrReleaseThreshold = CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
constexpr auto hipStreamIsCapturing = cuStreamIsCapturing;
constexpr auto hipThreadExchangeStreamCaptureMode = cuThreadExchangeStreamCaptureMode;
constexpr auto hipMemPoolCreate = cuMemPoolCreate;
constexpr auto hipMemPoolSetAttribute = cuMemPoolSetAttribute;

hipError_t hipMallocFromPoolAsync(void** memory, size_t bytes, hipMemPool_t pool, hipStream_t on) {
  return cuMemAllocFromPoolAsync(reinterpret_cast<CUdeviceptr*>(memory), bytes, pool, on);
}
hipError_t hipFreeAsync(void* memory, hipStream_t on) {
  return cuMemFreeAsync(::address_of(static_cast<const void*>(memory)), on);
}
// NOLINTEND(readability-identifier-naming)
#endif

int exchange_capture_mode(int mode) {
  auto other = static_cast<hipStreamCaptureMode>(mode);
  static_cast<void>(hipThreadExchangeStreamCaptureMode(&other));
  return other;
}

/// HIP keeps the last error, where the application would find it.
bool succeeded(hipError_t error) {
  if (error != hipSuccess) static_cast<void>(hipGetLastError());
  return error == hipSuccess;
}

}  // namespace

std::optional<std::uint64_t> current_context() {
#ifdef KSWEEP_ON_CUDA
  unsigned long long id = 0;
  return succeeded(cuCtxGetId(nullptr, &id)) ? std::optional(id) : std::nullopt;
#else
  int index = 0;
  return succeeded(hipGetDevice(&index)) ? std::optional(static_cast<std::uint64_t>(index))
                                         : std::nullopt;
#endif
}

bool is_capturing(Stream stream) {
  hipStreamCaptureStatus status{};
  return !succeeded(hipStreamIsCapturing(native(stream), &status)) ||
         status != hipStreamCaptureStatusNone;
}

OutsideCaptures::OutsideCaptures() : mode_(exchange_capture_mode(hipStreamCaptureModeRelaxed)) {}
OutsideCaptures::~OutsideCaptures() { exchange_capture_mode(mode_); }

WorkspacePool::WorkspacePool() {
  hipMemPoolProps properties{};
  properties.allocType = hipMemAllocationTypePinned;
  properties.location.type = hipMemLocationTypeDevice;
  gpu::check(hipGetDevice(&properties.location.id));
  hipMemPool_t pool = nullptr;
  if (!succeeded(hipMemPoolCreate(&pool, &properties))) return;
  std::uint64_t kept_bytes = UINT64_MAX;
  gpu::check(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &kept_bytes));
  pool_ = pool;
}

void* WorkspacePool::take(std::size_t bytes, Stream stream) {
  const OutsideCaptures outside;
  void* memory = nullptr;
  const bool found =
      pool_ != nullptr && succeeded(hipMallocFromPoolAsync(
                              &memory, bytes, static_cast<hipMemPool_t>(pool_), native(stream)));
  return found ? memory : nullptr;
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it pairs with `take`.
void WorkspacePool::give_back(void* memory, Stream stream) {
  const OutsideCaptures outside;
  succeeded(hipFreeAsync(memory, native(stream)));
}

void download(void* host, const void* from, std::size_t bytes, Stream stream) {
  gpu::check(hipMemcpyDtoHAsync(host, const_cast<void*>(from), bytes, native(stream)));
  gpu::check(hipStreamSynchronize(native(stream)));
}

void upload(void* to, const void* host, std::size_t bytes, Stream stream) {
  gpu::check(hipMemcpyHtoDAsync(to, const_cast<void*>(host), bytes, native(stream)));
  gpu::check(hipStreamSynchronize(native(stream)));
}

}  // namespace ksweep::interposer::device
