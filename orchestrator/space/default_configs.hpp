#pragma once

#include <unordered_map>

#include "orchestrator/space/space.hpp"

namespace ksweep::orchestrator {

/// Each problem's default config, with which its reference is built and launched: the first valid
/// one of the manifest's own space, with the values of `[default]` first. Narrowing a sweep to
/// broken configs so leaves the reference sound.
class DefaultConfigs {
 public:
  DefaultConfigs(const Family& family, const DeviceFacts& device);
  DefaultConfigs(const DefaultConfigs&) = delete;
  DefaultConfigs& operator=(const DefaultConfigs&) = delete;

  std::optional<Point> default_config(const Point& problem);
  /// The trial's own config if the manifest has none for its problem.
  Point of(const Trial& trial);

 private:
  Sweep whole_;
  Space space_;
  std::unordered_map<std::uint64_t, std::optional<Point>> known_;
};

}  // namespace ksweep::orchestrator
