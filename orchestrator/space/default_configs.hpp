#pragma once

#include <unordered_map>

#include "orchestrator/space/space.hpp"

namespace ksweep::orchestrator {

/// Finds each problem's default config, with which its reference is built and launched. That is the
/// first valid config of the manifest's whole space, trying the values of `[default]` first. A
/// sweep that is narrowed to broken configs thus still has a sound reference.
class DefaultConfigs {
 public:
  DefaultConfigs(const Family& family, const DeviceFacts& device);
  DefaultConfigs(const DefaultConfigs&) = delete;
  DefaultConfigs& operator=(const DefaultConfigs&) = delete;

  std::optional<Point> default_config(const Point& problem);
  /// The default config of the trial's problem, or the trial's own config if there is none.
  Point of(const Trial& trial);

 private:
  Sweep whole_;
  Space space_;
  std::unordered_map<std::uint64_t, std::optional<Point>> cache_;
};

}  // namespace ksweep::orchestrator
