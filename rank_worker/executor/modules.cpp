#include "rank_worker/executor/modules.hpp"

#include <algorithm>

#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep::worker {
namespace {

constexpr std::size_t kMaxLoaded = 256;

}  // namespace

Modules::Loaded& Modules::load(BinaryKey key) {
  const auto found = std::ranges::find(loaded_, key, &Loaded::key);
  if (found == loaded_.end()) {
    Binary binary = fetch_(key);
    loaded_.push_front({key, device_->load(binary.code), std::move(binary.kernels)});
  } else {
    loaded_.splice(loaded_.begin(), loaded_, found);
  }
  return loaded_.front();
}

Kernel& Modules::kernel(BinaryKey key, const std::string& entry) {
  Loaded& loaded = load(key);
  std::unique_ptr<Kernel>& kernel = loaded.kernels[entry];
  if (!kernel) {
    const KernelInfo* info = find_named(loaded.infos, entry);
    if (info == nullptr) fail("the binary has no kernel '{}'", entry);
    kernel = loaded.module->kernel(info->symbol);
  }
  return *kernel;
}

void Modules::trim() {
  while (loaded_.size() > kMaxLoaded) loaded_.pop_back();
}

}  // namespace ksweep::worker
