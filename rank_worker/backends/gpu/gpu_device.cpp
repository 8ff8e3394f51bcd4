// The hip and cuda back ends' device, written against the HIP API.

#include <algorithm>
#include <array>
#include <type_traits>

#include "common/support/error.hpp"
#include "common/support/text.hpp"
#include "rank_worker/backends/gpu/hip_api.hpp"
#include "rank_worker/measure/device.hpp"

namespace ksweep {
namespace {

void check(hipError_t error) {
  if (error != hipSuccess) fail("{} ({})", hipGetErrorString(error), hipGetErrorName(error));
}

template <auto Destroy>
struct Destroyer {
  void operator()(auto* handle) const { static_cast<void>(Destroy(handle)); }
};
template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

/// As many streams as CUDA has hardware queues by default, of which one is in use at a time.
class Streams {
 public:
  Streams() {
    for (auto& owned : streams_) {
      hipStream_t stream = nullptr;
      check(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
      owned.reset(stream);
    }
  }

  [[nodiscard]] hipStream_t current() const { return streams_.at(index_).get(); }
  void advance() { index_ = (index_ + 1) % streams_.size(); }

 private:
  std::array<Owned<hipStream_t, hipStreamDestroy>, 8> streams_;
  std::size_t index_ = 0;
};

class GpuKernel final : public Kernel {
 public:
  GpuKernel(hipFunction_t function, const Streams& streams)
      : function_(function), streams_(&streams) {
    check(
        hipFuncGetAttribute(&max_block_size_, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));
  }

  [[nodiscard]] std::int64_t max_block_size() const override { return max_block_size_; }

  void launch(const Extent& grid, const Extent& block, std::int64_t shared_bytes,
              std::span<void*> arguments) override {
    if (shared_bytes > allowed_shared_bytes_) {
      check(allow_dynamic_shared(function_, static_cast<int>(shared_bytes)));
      allowed_shared_bytes_ = shared_bytes;
    }
    const auto u = [](std::int64_t value) { return static_cast<unsigned>(value); };
    check(hipModuleLaunchKernel(function_, u(grid[0]), u(grid[1]), u(grid[2]), u(block[0]),
                                u(block[1]), u(block[2]), u(shared_bytes), streams_->current(),
                                arguments.data(), nullptr));
  }

 private:
  hipFunction_t function_;
  const Streams* streams_;
  int max_block_size_ = 0;
  std::int64_t allowed_shared_bytes_ = 0;
};

class GpuModule final : public Module {
 public:
  GpuModule(std::string code, const Streams& streams) : code_(std::move(code)), streams_(&streams) {
    hipModule_t module = nullptr;
    check(hipModuleLoadData(&module, code_.data()));
    module_.reset(module);
  }

  std::unique_ptr<Kernel> kernel(const KernelInfo& info) override {
    hipFunction_t function = nullptr;
    check(hipModuleGetFunction(&function, module_.get(), info.symbol.c_str()));
    return std::make_unique<GpuKernel>(function, *streams_);
  }

 private:
  std::string code_;  ///< HIP may read it as late as a kernel's first launch.
  Owned<hipModule_t, hipModuleUnload> module_;
  const Streams* streams_;
};

class GpuDevice final : public Device {
 public:
  GpuDevice() {
    void* flag = nullptr;
    check(hipHostMalloc(&flag, sizeof(int), hipHostMallocMapped | hipHostMallocCoherent));
    flag_memory_.reset(flag);
    flag_.host = static_cast<int*>(flag);
    check(hipHostGetDevicePointer(&flag_.device, flag, 0));
  }

  char* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    const hipError_t error = hipMalloc(&memory, bytes);
    if (error == hipErrorOutOfMemory) {
      static_cast<void>(hipGetLastError());
      return nullptr;
    }
    check(error);
    return static_cast<char*>(memory);
  }

  void release(char* memory, std::size_t /*bytes*/) override {
    // Queued work may still use it. An error here shows again in the next checked call.
    static_cast<void>(hipStreamSynchronize(streams_.current()));
    static_cast<void>(hipFree(memory));
  }

  void zero(void* memory, std::size_t bytes) override {
    check(hipMemsetD8Async(memory, 0, bytes, streams_.current()));
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    check(hipMemcpyDtoDAsync(to, const_cast<void*>(from), bytes, streams_.current()));
  }

  void download(void* host, const void* from, std::size_t bytes) override {
    check(hipMemcpyDtoHAsync(host, const_cast<void*>(from), bytes, streams_.current()));
    synchronize();
  }

  void synchronize() override { check(hipStreamSynchronize(streams_.current())); }

  void change_stream() override {
    synchronize();
    streams_.advance();
  }

  std::unique_ptr<Module> load(const std::string& code) override {
    return std::make_unique<GpuModule>(code, streams_);
  }

  SharedFlag gate_flag() override { return flag_; }

  void mark(std::size_t number) override {
    while (events_.size() <= number) {
      hipEvent_t event = nullptr;
      check(hipEventCreate(&event));
      events_.emplace_back(event);
    }
    check(hipEventRecord(events_[number].get(), streams_.current()));
  }

  float elapsed_us(std::size_t from, std::size_t to) override {
    float milliseconds = 0;
    check(hipEventElapsedTime(&milliseconds, events_[from].get(), events_[to].get()));
    return milliseconds * 1000;
  }

 private:
  Streams streams_;
  Owned<void*, hipHostFree> flag_memory_;
  SharedFlag flag_;
  std::vector<Owned<hipEvent_t, hipEventDestroy>> events_;
};

/// HIP reports the L2, but many AMD cards have a larger cache behind it.
std::int64_t last_level_cache(const hipDeviceProp_t& properties) {
  constexpr std::int64_t kLargestKnown = std::int64_t{256} << 20U;
  if (kBackendName == std::string_view("cuda")) return properties.l2CacheSize;
  return std::max<std::int64_t>(
      properties.l2CacheSize,
      cache_bytes_of_architecture(properties.gcnArchName).value_or(kLargestKnown));
}

DeviceFacts facts_of(int index) {
  hipDeviceProp_t properties{};
  check(hipGetDeviceProperties(&properties, index));
  int device = 0;
  check(hipDeviceGet(&device, index));
  std::array<char, 64> address{};
  check(hipDeviceGetPCIBusId(address.data(), static_cast<int>(address.size()), device));
  std::string uuid;
  // Some AMD cards have none.
  if (hipUUID id{}; hipDeviceGetUuid(&id, device) == hipSuccess) {
    for (const char byte : id.bytes)
      uuid += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  int driver = 0;
  check(hipDriverGetVersion(&driver));
  return {.backend = kBackendName,
          .name = properties.name,
          .arch = properties.gcnArchName,
          .address = lower(address.data()),
          .uuid = uuid,
          .driver = std::to_string(driver),
          .compute_capability = kBackendName == std::string_view("cuda")
                                    ? (properties.major * 10) + properties.minor
                                    : 0,
          .compute_units = properties.multiProcessorCount,
          .wave_size = properties.warpSize,
          .max_block_size = properties.maxThreadsPerBlock,
          .max_shared_bytes = static_cast<std::int64_t>(properties.sharedMemPerBlock),
          .memory_bytes = static_cast<std::int64_t>(properties.totalGlobalMem),
          .cache_bytes = last_level_cache(properties),
          .clock_khz = properties.clockRate};
}

}  // namespace

DeviceList list_devices(const std::string& /*arch*/) {
  DeviceList list;
  try {
    int count = 0;
    check(hipInit(0));
    check(hipGetDeviceCount(&count));
    for (int index = 0; index < count; ++index) list.devices.push_back(facts_of(index));
  } catch (const Error& error) {
    return {{}, error.what()};
  }
  return list;
}

std::unique_ptr<Device> open_device(std::size_t index, const DeviceFacts& /*facts*/) {
  check(hipSetDevice(static_cast<int>(index)));
  return std::make_unique<GpuDevice>();
}

}  // namespace ksweep
