#pragma once

#include <unordered_map>

#include "orchestrator/space/space.hpp"

namespace ksweep {

/// The config with which a problem's reference is built and launched: the first valid one of the
/// manifest's own space, so that narrowing a sweep to broken configs leaves the reference sound.
class ReferenceConfigs {
 public:
  ReferenceConfigs(const Family& family, const DeviceFacts& device);
  ReferenceConfigs(const ReferenceConfigs&) = delete;
  ReferenceConfigs& operator=(const ReferenceConfigs&) = delete;

  /// The trial's own config if the manifest has none for its problem.
  Point of(const Trial& trial);

 private:
  Sweep whole_;
  Space space_;
  std::unordered_map<std::uint64_t, std::optional<Point>> known_;
};

}  // namespace ksweep
