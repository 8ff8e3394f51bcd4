#include "orchestrator/resume.hpp"

#include <set>

#include "common/support/error.hpp"

namespace ksweep {
namespace {

/// Empty if nothing has changed.
std::string what_changed(const Results& results, const RunInfo& next) {
  const FamilyFiles& before = results.runs().back().families.front().files;
  const FamilyFiles& now = next.families.front().files;
  if (before.manifest.text != now.manifest.text) return now.manifest.name + " has changed";
  for (std::size_t i = 0; i < now.sources.size(); ++i) {
    if (before.sources.at(i) != now.sources[i])
      return now.sources[i].name + " or a header of it has changed";
  }
  std::set<std::string> models;
  std::set<std::string> toolchains;
  for (const RunInfo& run : results.runs()) {
    for (const WorkerInfo& worker : run.workers) {
      models.insert(worker.device.model());
      toolchains.insert(worker.toolchain);
    }
  }
  for (const WorkerInfo& worker : next.workers) {
    if (!models.contains(worker.device.model()))
      return fmt::format("the device was {} and is now {}", *models.begin(), worker.device.model());
    if (!toolchains.contains(worker.toolchain))
      return fmt::format("the compiler was '{}' and is now '{}'", *toolchains.begin(),
                         worker.toolchain);
  }
  return {};
}

}  // namespace

void check_resumable(const Results& results, const RunInfo& next, bool allow_changed,
                     const Path& file) {
  if (results.runs().empty()) return;
  const RunInfo& last = results.runs().back();
  const FamilyInfo& before = last.families.front();
  const FamilyInfo& now = next.families.front();
  // Removing the file of a killed job leaves its journals.
  const std::string name = file.string() + (std::filesystem::exists(file) ? "" : ".journal");
  const auto refuse = [&](const std::string& why) {
    fail("{}: {}; choose another output", name, why);
  };
  if (before.name != now.name)
    refuse(fmt::format("holds a sweep of '{}', not of '{}'", before.name, now.name));
  if (before.problem_names != now.problem_names || before.config_names != now.config_names) {
    refuse(fmt::format("'{}' had other parameters when this file was made", now.name));
  }
  if (last.mode != next.mode)
    refuse(fmt::format("holds {} results, which do not mix with {} ones", last.mode, next.mode));
  if (const std::string change = what_changed(results, next); !change.empty() && !allow_changed) {
    fail("{}: cannot resume, since {}; choose another output, or go on with --allow-changed", name,
         change);
  }
}

double budget_used_s(const Results& results, double budget_s) {
  double used_s = 0;
  for (const RunInfo& run : results.runs())
    used_s = run.complete || run.budget_s != budget_s ? 0 : used_s + run.elapsed_s;
  return used_s;
}

}  // namespace ksweep
