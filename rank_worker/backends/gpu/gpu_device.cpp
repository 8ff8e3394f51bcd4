// The hip and cuda back ends' device, written against the HIP API.

#include "common/launch/gpu/gpu_module.hpp"
#include "common/support/error.hpp"
#include "rank_worker/executor/device.hpp"

namespace ksweep::worker {
namespace {

using gpu::check;
using gpu::Owned;

// A plain HIP event writes the caches back, which would count as the kernel's time.
#ifdef hipEventDisableSystemFence
constexpr unsigned kTimingEvent = hipEventDisableSystemFence;
#else
constexpr unsigned kTimingEvent = 0;
#endif

class GpuDevice final : public Device {
 public:
  GpuDevice() {
    for (auto& owned : streams_) {
      hipStream_t made = nullptr;
      // What a host function queues on the default stream must stay in order with this one.
      check(hipStreamCreateWithFlags(&made, hipStreamDefault));
      owned.reset(made);
    }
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
    static_cast<void>(hipStreamSynchronize(current()));
    static_cast<void>(hipFree(memory));
  }

  void zero(void* memory, std::size_t bytes) override {
    check(hipMemsetD8Async(memory, 0, bytes, current()));
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    check(hipMemcpyDtoDAsync(to, const_cast<void*>(from), bytes, current()));
  }

  void upload(void* to, const void* host, std::size_t bytes) override {
    check(hipMemcpyHtoDAsync(to, const_cast<void*>(host), bytes, current()));
    synchronize();
  }

  void download(void* host, const void* from, std::size_t bytes) override {
    check(hipMemcpyDtoHAsync(host, const_cast<void*>(from), bytes, current()));
    synchronize();
  }

  void synchronize() override {
    check(keeps_stream_ ? hipDeviceSynchronize() : hipStreamSynchronize(current()));
  }

  Stream stream() override { return current(); }

  void change_stream() override {
    synchronize();
    if (!keeps_stream_) stream_index_ = (stream_index_ + 1) % streams_.size();
  }

  void keep_stream() override { keeps_stream_ = true; }

  std::unique_ptr<Module> load(const std::string& code) override { return gpu::load_module(code); }

  SharedFlag gate_flag() override { return flag_; }

  void record_event(std::size_t number) override {
    while (events_.size() <= number) {
      hipEvent_t event = nullptr;
      check(hipEventCreateWithFlags(&event, kTimingEvent));
      events_.emplace_back(event);
    }
    check(hipEventRecord(events_[number].get(), current()));
  }

  float elapsed_us(std::size_t from, std::size_t to) override {
    float milliseconds = 0;
    check(hipEventElapsedTime(&milliseconds, events_[from].get(), events_[to].get()));
    return milliseconds * 1000;
  }

 private:
  [[nodiscard]] hipStream_t current() const { return streams_.at(stream_index_).get(); }

  /// Timings rotate through as many streams as CUDA has hardware queues by default.
  std::array<Owned<hipStream_t, hipStreamDestroy>, 8> streams_;
  std::size_t stream_index_ = 0;
  bool keeps_stream_ = false;
  Owned<void*, hipHostFree> flag_memory_;
  SharedFlag flag_;
  std::vector<Owned<hipEvent_t, hipEventDestroy>> events_;
};

}  // namespace

DeviceList list_devices(const std::string& /*arch*/) {
  DeviceList list;
  try {
    int count = 0;
    check(hipInit(0));
    check(hipGetDeviceCount(&count));
    for (int index = 0; index < count; ++index) list.devices.push_back(gpu::facts_of(index));
  } catch (const Error& error) {
    return {{}, error.what()};
  }
  return list;
}

std::unique_ptr<Device> open_device(std::size_t index, const DeviceFacts& /*facts*/) {
  check(hipSetDevice(static_cast<int>(index)));
  return std::make_unique<GpuDevice>();
}

}  // namespace ksweep::worker
