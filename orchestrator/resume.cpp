#include "orchestrator/resume.hpp"

#include <algorithm>
#include <set>

#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

/// As the last run that had it knew it; null if none had.
const FamilyInfo* earlier(const Results& results, const FamilyInfo& family) {
  const FamilyInfo* last = nullptr;
  for (const RunInfo& run : results.runs()) {
    if (const FamilyInfo* found = find_named(run.families, family.name)) last = found;
  }
  return last;
}

/// Empty if nothing has changed.
std::string what_changed(const Results& results, const RunInfo& next) {
  for (const FamilyInfo& family : next.families) {
    const FamilyInfo* before = earlier(results, family);
    if (before == nullptr) continue;
    const FamilyFiles& now = family.files;
    if (before->files.manifest.text != now.manifest.text) return now.manifest.name + " has changed";
    for (std::size_t i = 0; i < now.sources.size(); ++i) {
      if (before->files.sources.at(i) != now.sources[i])
        return now.sources[i].name + " or a header of it has changed";
    }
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
  // Removing the file of a killed job leaves its journals.
  const std::string name = file.string() + (std::filesystem::exists(file) ? "" : ".journal");
  const auto refuse = [&](const std::string& why) {
    fail("{}: {}; choose another output", name, why);
  };
  if (std::ranges::none_of(next.families, [&](const FamilyInfo& f) { return earlier(results, f); }))
    refuse(fmt::format("holds a sweep of '{}', not of '{}'", names_of(last.families),
                       names_of(next.families)));
  for (const FamilyInfo& now : next.families) {
    const FamilyInfo* before = earlier(results, now);
    if (before != nullptr &&
        (before->problem_names != now.problem_names || before->config_names != now.config_names))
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
