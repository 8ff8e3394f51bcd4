#pragma once

#include "engine/warn.hpp"
#include "orchestrator/space/instances.hpp"

namespace ksweep::engine {

/// Lists the valid configs of a family or a sweep, as the lines that `--instances` reads.
class InstanceLister {
 public:
  /// Reads the files as `load_sweep` does, and chooses a device. No tool is asked for a list yet.
  InstanceLister(const std::string& file, const std::vector<NamedText>& options, const Warn& warn);

  /// Sorts the configs into the groups of the manifest's `[instance_tree]`, and returns the groups'
  /// names as `FOLDER/FILE`. It must be the first call.
  std::vector<std::string> group_by_tree();
  /// The lines of one of those groups, or of all configs. Throws if there are none.
  std::vector<std::string> lines(const std::string& group = {});
  double count() { return instances().count(""); }

 private:
  const orchestrator::Instances& instances();

  Sweep sweep_;
  DeviceFacts device_;
  std::optional<orchestrator::Instances> instances_;
};

}  // namespace ksweep::engine
