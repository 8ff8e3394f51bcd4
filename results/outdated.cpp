#include "results/outdated.hpp"

#include <algorithm>

#include "common/manifest/family_version.hpp"
#include "common/support/hash.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

bool same_version(const FamilyFiles& a, const FamilyFiles& b) {
  return (a.has_same_code(b) && a.manifest.text == b.manifest.text) ||
         family_version(a) == family_version(b);
}

/// The family's headers and its vendor's library, each under a name that suits a message.
std::vector<Header> dependencies_of(const std::string& family, const WorkerInfo& worker) {
  std::vector<Header> all = headers_of(family, worker.toolchain);
  for (Header& header : all) header.name.insert(0, "the header ");
  if (const auto version = library_version_of(family, worker.toolchain))
    all.push_back({"the version of " + family, hash_bytes(*version)});
  return all;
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
      by_model[worker.device.model()].insert(std::string(compiler_of(worker.toolchain)));
    for (auto& [model, used] : by_model) {
      // A job that resumes with only some of its machines changes nothing.
      std::set<std::string>& known = compilers_[{family.name, model}];
      if (!std::ranges::includes(known, used)) known = std::move(used);
    }
  }
  for (auto& [key, hashes] : header_hashes(run)) headers_[key] = std::move(hashes);
}

CurrentVersions::HeaderHashes CurrentVersions::header_hashes(const RunInfo& run) {
  HeaderHashes hashes;
  for (const FamilyInfo& family : run.families) {
    for (const WorkerInfo& worker : run.workers) {
      const std::string model = worker.device.model();
      for (const Header& header : dependencies_of(family.name, worker))
        hashes[{family.name, model, header.name}].insert(header.hash);
    }
  }
  return hashes;
}

const FamilyInfo* CurrentVersions::family(const std::string& name) const {
  const auto found = families_.find(name);
  return found == families_.end() ? nullptr : found->second;
}

std::set<std::string> CurrentVersions::compilers(const std::string& family,
                                                 const std::string& model) const {
  const auto found = compilers_.find({family, model});
  return found == compilers_.end() ? std::set<std::string>() : found->second;
}

std::optional<std::string> CurrentVersions::changed_dependency(const RunInfo& next) const {
  for (const auto& [key, hashes] : header_hashes(next)) {
    const auto known = headers_.find(key);
    if (known != headers_.end() && known->second != hashes) return std::get<2>(key);
  }
  return std::nullopt;
}

bool CurrentVersions::is_current(const std::string& family, const WorkerInfo& worker) const {
  const std::string model = worker.device.model();
  const auto is_known = [&](const Header& header) {
    return headers_.at({family, model, header.name}).contains(header.hash);
  };
  return compilers(family, model).contains(std::string(compiler_of(worker.toolchain))) &&
         std::ranges::all_of(dependencies_of(family, worker), is_known);
}

std::vector<std::string> headers_read(const Results& results, const Family& family) {
  std::set<std::string> names;
  for (const RunInfo& run : results.runs()) {
    const FamilyInfo* then = find_named(run.families, family.name);
    if (then == nullptr || !same_version(then->files, family.files)) continue;
    for (const WorkerInfo& worker : run.workers) {
      for (Header& header : headers_of(family.name, worker.toolchain))
        names.insert(std::move(header.name));
    }
  }
  return {names.begin(), names.end()};
}

void mark_outdated(Results& results, const RunInfo* next) {
  CurrentVersions current(results.runs());
  if (next != nullptr) current.add(*next);
  std::set<Results::Origin> origins;
  for (const RunInfo& run : results.runs()) {
    for (const FamilyInfo& family : run.families) {
      const bool same = same_version(family.files, current.family(family.name)->files);
      for (std::size_t rank = 0; rank < run.workers.size(); ++rank) {
        if (!same || !current.is_current(family.name, run.workers[rank]))
          origins.emplace(run.index, static_cast<std::int64_t>(rank), family.name);
      }
    }
  }
  results.set_outdated(std::move(origins));
}

}  // namespace ksweep
