#include "rank_worker/backends/host/host_device.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "common/support/clock.hpp"
#include "common/support/error.hpp"
#include "rank_worker/backends/host/grid_runner.hpp"
#include "rank_worker/backends/host/shared_object.hpp"

namespace ksweep {
namespace {

constexpr std::int64_t kMaxBlockSize = 1024;
/// Unmapped on both sides of an allocation, so that a wild access faults as it would on a GPU.
constexpr std::size_t kMoatBytes = std::size_t{1} << 20U;

host::Index3 index_of(const Extent& extent) {
  return {static_cast<unsigned>(extent[0]), static_cast<unsigned>(extent[1]),
          static_cast<unsigned>(extent[2])};
}

class HostKernel final : public Kernel {
 public:
  HostKernel(host::Context& context, const host::Entry& entry)
      : context_(&context), entry_(&entry) {}

  [[nodiscard]] std::int64_t max_block_size() const override { return kMaxBlockSize; }

  void launch(const Extent& grid, const Extent& block, std::int64_t shared_bytes,
              std::span<void*> arguments) override {
    context_->grid_size = index_of(grid);
    context_->block_size = index_of(block);
    host::run_grid(*context_, *entry_, arguments.data(), static_cast<int>(shared_bytes));
  }

 private:
  host::Context* context_;
  const host::Entry* entry_;
};

class HostModule final : public Module {
 public:
  HostModule(const std::string& code, int wave_size) : object_(code) {
    object_.context().wave_size = wave_size;
  }

  std::unique_ptr<Kernel> kernel(const KernelInfo& info) override {
    return std::make_unique<HostKernel>(object_.context(), object_.entry(info.symbol));
  }

 private:
  host::SharedObject object_;
};

class HostDevice final : public Device {
 public:
  explicit HostDevice(int wave_size) : wave_size_(wave_size) {}

  char* allocate(std::size_t bytes) override {
    void* const mapped =
        mmap(nullptr, bytes + (2 * kMoatBytes), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return nullptr;
    char* const memory = static_cast<char*>(mapped) + kMoatBytes;
    if (mprotect(memory, bytes, PROT_READ | PROT_WRITE) == 0) return memory;
    release(memory, bytes);
    return nullptr;
  }

  void release(char* memory, std::size_t bytes) override {
    munmap(memory - kMoatBytes, bytes + (2 * kMoatBytes));
  }
  void zero(void* memory, std::size_t bytes) override { std::memset(memory, 0, bytes); }
  void copy(void* to, const void* from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  void download(void* host, const void* from, std::size_t bytes) override {
    copy(host, from, bytes);
  }
  void synchronize() override {}

  std::unique_ptr<Module> load(const std::string& code) override {
    return std::make_unique<HostModule>(code, wave_size_);
  }

  SharedFlag gate_flag() override { return {}; }

  void mark(std::size_t number) override {
    marks_s_.resize(std::max(marks_s_.size(), number + 1));
    marks_s_[number] = now_s();
  }

  float elapsed_us(std::size_t from, std::size_t to) override {
    return static_cast<float>((marks_s_[to] - marks_s_[from]) * 1e6);
  }

 private:
  int wave_size_;
  std::vector<double> marks_s_;
};

}  // namespace

DeviceList host::list_devices(const std::string& arch) {
  if (!arch.empty() && arch != "wave32" && arch != "wave64") {
    return {{}, fmt::format("its architectures are wave32 and wave64, not '{}'", arch)};
  }
  // Other ranks and other users need the machine's memory too. The cache is a core's own.
  return {{{.backend = "host",
            .name = "host CPU",
            .arch = arch.empty() ? "wave32" : arch,
            .compute_units = 1,
            .wave_size = arch == "wave64" ? 64 : 32,
            .max_block_size = kMaxBlockSize,
            .max_shared_bytes = host::kSharedBytes,
            .memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4,
            .cache_bytes = std::max<std::int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 0)}},
          {}};
}

std::unique_ptr<Device> host::open_device(const DeviceFacts& facts) {
  return std::make_unique<HostDevice>(static_cast<int>(facts.wave_size));
}

}  // namespace ksweep
