#pragma once

#include <algorithm>
#include <functional>
#include <list>
#include <map>

#include "common/launch/function_module.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"
#include "rank_worker/executor/device.hpp"

namespace ksweep::worker {

/// The binaries that are loaded on the device.
class Modules {
 public:
  using Fetch = std::function<Binary(BinaryKey)>;

  Modules(Device& device, Fetch fetch) : device_(&device), fetch_(std::move(fetch)) {}

  /// Loads the binary if need be. The kernel is valid until `trim`.
  Kernel& kernel(BinaryKey key, const std::string& entry) {
    Loaded& loaded = load(key);
    std::unique_ptr<Kernel>& kernel = loaded.kernels[entry];
    if (!kernel) {
      const KernelInfo* info = find_named(loaded.infos, entry);
      if (info == nullptr) fail("the binary has no kernel '{}'", entry);
      kernel = loaded.module->kernel(info->symbol);
    }
    return *kernel;
  }

  const std::vector<KernelInfo>& kernels_of(BinaryKey key) { return load(key).infos; }
  Module& module(BinaryKey key) { return *load(key).module; }
  void unload_all() { loaded_.clear(); }
  /// Unloads the least recently used binaries, if there are many.
  void trim() {
    constexpr std::size_t kMaxLoaded = 256;
    while (loaded_.size() > kMaxLoaded) loaded_.pop_back();
  }

 private:
  struct Loaded {
    BinaryKey key;
    std::unique_ptr<Module> module;
    std::vector<KernelInfo> infos;
    std::map<std::string, std::unique_ptr<Kernel>> kernels{};
  };

  Loaded& load(BinaryKey key) {
    const auto found = std::ranges::find(loaded_, key, &Loaded::key);
    if (found == loaded_.end()) {
      Binary binary = fetch_(key);
      loaded_.push_front({key,
                          binary.host_functions ? std::make_unique<FunctionModule>(binary.code)
                                                : device_->load(binary.code),
                          std::move(binary.kernels)});
    } else {
      loaded_.splice(loaded_.begin(), loaded_, found);
    }
    return loaded_.front();
  }

  Device* device_;
  Fetch fetch_;
  std::list<Loaded> loaded_;  ///< The most recently used first.
};

}  // namespace ksweep::worker
