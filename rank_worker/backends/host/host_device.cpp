#include "rank_worker/backends/host/host_device.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "common/launch/host/grid_runner.hpp"
#include "common/launch/host/host_module.hpp"
#include "common/support/clock.hpp"
#include "common/support/error.hpp"

namespace ksweep::worker {
namespace {

/// This much on each side of an allocation is inaccessible, so a wild access faults as on a GPU.
constexpr std::size_t kUnmappedBytes = std::size_t{1} << 20U;

class HostDevice final : public Device {
 public:
  explicit HostDevice(int wave_size) : wave_size_(wave_size) {}

  [[nodiscard]] bool is_cpu() const override { return true; }

  char* allocate(std::size_t bytes) override {
    void* const mapped =
        mmap(nullptr, bytes + (2 * kUnmappedBytes), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return nullptr;
    char* const memory = static_cast<char*>(mapped) + kUnmappedBytes;
    if (mprotect(memory, bytes, PROT_READ | PROT_WRITE) == 0) return memory;
    release(memory, bytes);
    return nullptr;
  }

  void release(char* memory, std::size_t bytes) override {
    munmap(memory - kUnmappedBytes, bytes + (2 * kUnmappedBytes));
  }
  void zero(void* memory, std::size_t bytes) override { std::memset(memory, 0, bytes); }
  void copy(void* to, const void* from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  void upload(void* to, const void* host, std::size_t bytes) override { copy(to, host, bytes); }
  void download(void* host, const void* from, std::size_t bytes) override {
    copy(host, from, bytes);
  }
  void synchronize() override {}

  std::unique_ptr<Module> load(const std::string& code) override {
    return host::load_module(code, wave_size_);
  }

  bool preset_shared_memory(std::uint32_t word) override {
    host::set_unwritten_shared_memory(word);
    return true;
  }

  SharedFlag gate_flag() override { return {}; }

  void record_event(std::size_t number) override {
    events_s_.resize(std::max(events_s_.size(), number + 1));
    events_s_[number] = now_s();
  }

  float elapsed_us(std::size_t from, std::size_t to) override {
    return static_cast<float>((events_s_[to] - events_s_[from]) * 1e6);
  }

 private:
  int wave_size_;
  std::vector<double> events_s_;
};

}  // namespace

DeviceList list_host_devices(const std::string& arch) {
  if (!arch.empty() && arch != "wave32" && arch != "wave64" && amd_matrix_cores(arch).empty()) {
    return {{},
            fmt::format("its architectures are wave32, wave64 and those of AMD's matrix cores, "
                        "such as gfx90a, gfx942, gfx1100 and gfx1201; not '{}'",
                        arch)};
  }
  return {{host::facts_of(arch.empty() ? "wave32" : arch)}, {}};
}

std::unique_ptr<Device> open_host_device(const DeviceFacts& facts) {
  return std::make_unique<HostDevice>(static_cast<int>(facts.wave_size));
}

}  // namespace ksweep::worker
