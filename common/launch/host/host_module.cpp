#include "common/launch/host/host_module.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "common/launch/host/grid_runner.hpp"
#include "common/launch/host/shared_object.hpp"

namespace ksweep::host {
namespace {

constexpr std::int64_t kMaxBlockSize = 1024;

Index3 index_of(const Extent& extent) {
  return {static_cast<unsigned>(extent[0]), static_cast<unsigned>(extent[1]),
          static_cast<unsigned>(extent[2])};
}

class HostKernel final : public Kernel {
 public:
  HostKernel(const SharedObject& object, const std::string& symbol)
      : object_(&object), context_(&object.context()), entry_(&object.entry(symbol)) {}

  void check(const Launch& launch) override {
    if (launch.cooperative && launch.blocks() > 1)
      throw UnsupportedLaunch(launch.entry +
                              ": the host runs one block at a time, so blocks cannot cooperate");
  }

  void launch(const Launch& launch, std::span<void*> arguments, Stream /*stream*/) override {
    context_->grid_size = index_of(launch.grid);
    context_->block_size = index_of(launch.block);
    run_grid(*context_, *entry_, arguments.data(), static_cast<int>(launch.shared_bytes),
             object_->static_shared_memory());
  }

 private:
  const SharedObject* object_;
  Context* context_;
  const Entry* entry_;
};

class HostModule final : public Module {
 public:
  HostModule(const std::string& code, int wave_size) : object_(code) {
    object_.context().wave_size = wave_size;
  }

  std::unique_ptr<Kernel> kernel(const std::string& symbol) override {
    return std::make_unique<HostKernel>(object_, symbol);
  }

  void set_variable(const std::string& name, const void* from, std::size_t bytes,
                    Stream /*stream*/) override {
    const std::span<char> to = object_.variable(name);
    if (to.empty()) return;
    require_room(name, to.size(), bytes);
    std::memcpy(to.data(), from, bytes);
  }

 private:
  SharedObject object_;
};

}  // namespace

std::unique_ptr<Module> load_module(const std::string& code, int wave_size) {
  return std::make_unique<HostModule>(code, wave_size);
}

DeviceFacts facts_of(const std::string& arch) {
  // Other ranks and other users need the machine's memory too. The cache is a core's own.
  return {.backend = "host",
          .name = "host CPU",
          .arch = arch,
          .compute_units = 1,
          .wave_size = host_wave_size(arch),
          .max_block_size = kMaxBlockSize,
          .max_shared_bytes = kSharedBytes,
          .memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4,
          .cache_bytes = std::max<std::int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 0)};
}

}  // namespace ksweep::host
