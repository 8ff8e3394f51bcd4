#include "orchestrator/resume.hpp"

#include <algorithm>
#include <set>

#include "common/device/tool_identity.hpp"
#include "common/manifest/family_version.hpp"
#include "common/manifest/headers.hpp"
#include "common/support/error.hpp"
#include "common/support/format.hpp"
#include "common/support/hash.hpp"
#include "common/support/text.hpp"
#include "orchestrator/outside_sweep.hpp"
#include "results/outdated.hpp"

namespace ksweep::orchestrator {
namespace {

/// Says which of a family's files has changed; empty if none has.
std::string changed_file(const FamilyFiles& before, const FamilyFiles& now) {
  if (before.manifest.text != now.manifest.text &&
      !differ_only_in_estimate(before.manifest, now.manifest))
    return now.manifest.name + " has changed";
  for (const auto list : {&FamilyFiles::sources, &FamilyFiles::headers}) {
    for (const NamedText& file : now.*list) {
      const NamedText* then = find_named(before.*list, file.name);
      if (then == nullptr || *then != file)
        return is_header_file(file) ? file.name + " has changed" : "a folder of headers has moved";
    }
    for (const NamedText& file : before.*list) {
      if (find_named(now.*list, file.name) == nullptr) return file.name + " is gone";
    }
  }
  return "";
}

/// Says which file, device model, compiler, header or library has changed; empty if none has.
std::string what_changed(const Results& results, const CurrentVersions& current,
                         const RunInfo& next) {
  for (const FamilyInfo& family : next.families) {
    const FamilyInfo* before = current.family(family.name);
    if (before == nullptr) continue;
    if (std::string change = changed_file(before->files, family.files); !change.empty())
      return change;
  }
  std::set<std::string> models;
  for (const RunInfo& run : results.runs()) {
    for (const WorkerInfo& worker : run.workers) models.insert(worker.device.model());
  }
  for (const WorkerInfo& worker : next.workers) {
    if (!models.contains(worker.device.model()))
      return fmt::format("the device was {} and is now {}", *models.begin(), worker.device.model());
    for (const FamilyInfo& family : next.families) {
      const auto known = current.compilers(family.name, worker.device.model());
      const std::string now(compiler_of(worker.toolchain));
      if (known.empty() || known.contains(now)) continue;
      return describe_tool_change(*known.begin(), now)
          .value_or(fmt::format("the compiler was '{}' and is now '{}'", *known.begin(), now));
    }
  }
  const auto dependency = current.changed_dependency(next);
  return dependency ? *dependency + " has changed" : "";
}

}  // namespace

void check_resumable(const Results& results, const RunInfo& next, bool allow_changed,
                     const Path& file) {
  if (results.runs().empty()) return;
  const RunInfo& last = results.runs().back();
  const CurrentVersions current(results.runs());
  // If the file of a killed job was removed, the results come from its journals.
  const std::string name = file.string() + (std::filesystem::exists(file) ? "" : ".journal");
  const auto refuse = [&](const std::string& why) {
    fail("{}: {}; choose another output", name, why);
  };
  if (std::ranges::none_of(next.families,
                           [&](const FamilyInfo& f) { return current.family(f.name); }))
    refuse(fmt::format("holds a sweep of '{}', not of '{}'", names_of(last.families),
                       names_of(next.families)));
  for (const FamilyInfo& now : next.families) {
    const FamilyInfo* before = current.family(now.name);
    if (before != nullptr &&
        (before->problem_names != now.problem_names || before->config_names != now.config_names))
      refuse(fmt::format("'{}' had other parameters when this file was made", now.name));
  }
  if (last.mode != next.mode)
    refuse(fmt::format("holds {} results, which do not mix with {} ones", last.mode, next.mode));
  if (last.objective != next.objective)
    refuse(fmt::format("is ranked by --objective {}",
                       shell_quote(last.objective.empty() ? "time_us" : last.objective)));
  if (const std::string change = what_changed(results, current, next);
      !change.empty() && !allow_changed) {
    fail("{}: cannot resume, since {}; choose another output, or go on with --allow-changed", name,
         change);
  }
}

std::vector<std::string> exclude_from_rankings(Results& results, std::span<const Sweep> sweeps,
                                               RunInfo& next) {
  std::vector<std::string> notes;
  mark_outdated(results, &next);
  if (const std::size_t count = results.outdated().size(); count > 0) {
    notes.push_back(fmt::format("outdated by a change, and run again if the sweep reaches them: {}",
                                pluralize(count, "trial")));
  }
  std::unordered_set<TrialId> outside = outside_sweep(results, sweeps, next);
  if (!outside.empty()) {
    std::string list;
    for (const TrialId id : outside) list += to_hex(id) + "\n";
    next.inputs.push_back({kOutsideSweep, std::move(list)});
    notes.push_back(fmt::format("outside this sweep, so kept but not ranked: {}",
                                pluralize(outside.size(), "earlier trial")));
  }
  results.set_outside_sweep(std::move(outside));
  return notes;
}

double budget_used_s(const Results& results, double budget_s, std::int64_t first_run) {
  double used_s = 0;
  for (const RunInfo& run : results.runs()) {
    const bool counts = !run.complete && run.budget_s == budget_s && run.index >= first_run;
    used_s = counts ? used_s + run.elapsed_s : 0;
  }
  return used_s;
}

}  // namespace ksweep::orchestrator
