#pragma once

#include <functional>
#include <list>
#include <map>

#include "rank_worker/executor/device.hpp"

namespace ksweep::worker {

/// The binaries that are loaded on the device.
class Modules {
 public:
  using Fetch = std::function<Binary(BinaryKey)>;

  Modules(Device& device, Fetch fetch) : device_(&device), fetch_(std::move(fetch)) {}

  /// Loads the binary if need be. The kernel is valid until `trim`.
  Kernel& kernel(BinaryKey key, const std::string& entry);
  Module& module(BinaryKey key) { return *load(key).module; }
  /// Unloads the least recently used binaries, if there are many.
  void trim();

 private:
  struct Loaded {
    BinaryKey key;
    std::unique_ptr<Module> module;
    std::vector<KernelInfo> infos;
    std::map<std::string, std::unique_ptr<Kernel>> kernels{};
  };

  Loaded& load(BinaryKey key);

  Device* device_;
  Fetch fetch_;
  std::list<Loaded> loaded_;  ///< The most recently used first.
};

}  // namespace ksweep::worker
