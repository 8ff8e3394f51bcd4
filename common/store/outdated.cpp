#include "common/store/outdated.hpp"

#include <algorithm>

#include "common/formats/family_version.hpp"
#include "common/model/toolchain.hpp"

namespace ksweep {
namespace {

bool same_version(const FamilyFiles& a, const FamilyFiles& b) {
  return a.sources == b.sources &&
         (a.manifest.text == b.manifest.text || family_version(a) == family_version(b));
}

}  // namespace

CurrentVersions::CurrentVersions(const std::vector<RunInfo>& runs) {
  for (const RunInfo& run : runs) add(run);
}

void CurrentVersions::add(const RunInfo& run) {
  for (const FamilyInfo& family : run.families) {
    families_[family.name] = &family;
    std::map<std::string, std::set<std::string>> by_model;
    for (const WorkerInfo& worker : run.workers)
      by_model[worker.device.model()].insert(toolchain_for(family.name, worker.toolchain));
    for (auto& [model, used] : by_model) {
      // A job that goes on with only some of its machines changes nothing.
      std::set<std::string>& known = toolchains_[{family.name, model}];
      if (!std::ranges::includes(known, used)) known = std::move(used);
    }
  }
}

const FamilyInfo* CurrentVersions::family(const std::string& name) const {
  const auto found = families_.find(name);
  return found == families_.end() ? nullptr : found->second;
}

std::set<std::string> CurrentVersions::toolchains(const std::string& family,
                                                  const std::string& model) const {
  const auto found = toolchains_.find({family, model});
  return found == toolchains_.end() ? std::set<std::string>() : found->second;
}

void mark_outdated(Results& results, const RunInfo* next) {
  CurrentVersions current(results.runs());
  if (next != nullptr) current.add(*next);
  std::set<Results::Origin> origins;
  for (const RunInfo& run : results.runs()) {
    for (const FamilyInfo& family : run.families) {
      const bool same = same_version(family.files, current.family(family.name)->files);
      for (std::size_t rank = 0; rank < run.workers.size(); ++rank) {
        const WorkerInfo& worker = run.workers[rank];
        if (!same || !current.toolchains(family.name, worker.device.model())
                          .contains(toolchain_for(family.name, worker.toolchain)))
          origins.emplace(run.index, static_cast<std::int64_t>(rank), family.name);
      }
    }
  }
  results.set_outdated(std::move(origins));
}

}  // namespace ksweep
