#pragma once

#include <algorithm>

#include "common/sweep/instance_list.hpp"
#include "engine/load_sweep.hpp"
#include "engine/warn.hpp"
#include "orchestrator/space/instances.hpp"
#include "rank_worker/implementations/command/supervisor/tools.hpp"
#include "rank_worker/supervisor/backend.hpp"

namespace ksweep::engine {

/// Lists the valid configs of a family or a sweep, as the lines that `--instances` reads.
class InstanceLister {
 public:
  /// Reads the files as `load_sweep` does, and chooses a device. No tool is asked for a list yet.
  InstanceLister(const std::string& file, const std::vector<NamedText>& options, const Warn& warn)
      : sweep_(load_sweep(file, options, RequiredPart::space)) {
    worker::enable_listing(sweep_);
    // A T1 file's space is the same on every device.
    if (!sweep_.family.is_recorded()) {
      const RunOptions& run = sweep_.options;
      device_ = worker::choose_backend(run.backend, run.arch, true, sweep_.warnings).devices.at(0);
    }
    std::ranges::for_each(sweep_.warnings, warn);
  }

  /// Sorts the configs into the groups of the manifest's `[instance_tree]`, and returns the groups'
  /// names as `FOLDER/FILE`. It must be the first call.
  std::vector<std::string> group_by_tree() {
    const auto& tree = sweep_.family.instance_tree;
    if (!tree) fail("--tree: {} has no [instance_tree]", sweep_.family.files.manifest.name);
    for (const auto& [index, domain] : tree->domains) {
      if (!sweep_.narrowed[index]) sweep_.domains[index] = domain;
    }
    const auto file_name = [](const Value& value) {
      std::string text = value.str();
      if (text.empty() || text.starts_with('.') || text.find('/') != std::string::npos)
        fail("'{}' cannot be the name of a file or folder", text);
      return text;
    };
    const auto group_of = [&](Scope& scope) {
      return scope.evaluate(tree->folder, file_name) + "/" + scope.evaluate(tree->file, file_name);
    };
    return instances_.emplace(sweep_, device_, group_of, std::vector{tree->folder, tree->file})
        .groups();
  }

  /// The lines of one of those groups, or of all configs. Throws if there are none.
  std::vector<std::string> lines(const std::string& group = {}) {
    std::vector<std::string> all;
    for (const Point& config : instances().of(group))
      all.push_back(instance_line(sweep_.family, config));
    if (all.empty())
      fail("{}: there is no valid config{}", sweep_.family.files.manifest.name,
           group.empty() ? instances().exclusions() : " for " + group);
    return all;
  }

  double count() { return instances().count(""); }

 private:
  const orchestrator::Instances& instances() {
    return instances_ ? *instances_ : instances_.emplace(sweep_, device_);
  }

  Sweep sweep_;
  DeviceFacts device_;
  std::optional<orchestrator::Instances> instances_;
};

}  // namespace ksweep::engine
