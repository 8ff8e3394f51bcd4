#pragma once

// Works out which trials of a result file are outdated, because their family or toolchain has
// changed since they ran. This follows from the sources and toolchains that the file holds.

#include <map>
#include <set>

#include "results/results.hpp"

namespace ksweep {

/// The latest files and toolchains of each family, over a series of runs.
class CurrentVersions {
 public:
  /// The runs must outlive this object.
  explicit CurrentVersions(const std::vector<RunInfo>& runs);
  void add(const RunInfo& run);

  /// The family as of the last run that had it; null if no run had it.
  [[nodiscard]] const FamilyInfo* family(const std::string& name) const;
  /// Ranks may have different compilers. Empty if the family never ran on this device model.
  [[nodiscard]] std::set<std::string> compilers(const std::string& family,
                                                const std::string& model) const;
  /// Names a header or a vendor's library that in `next` differs from before, if there is one.
  [[nodiscard]] std::optional<std::string> changed_dependency(const RunInfo& next) const;
  /// Whether the worker had a current compiler, and the family's current headers.
  [[nodiscard]] bool is_current(const std::string& family, const WorkerInfo& worker) const;

 private:
  /// By family, device model and name.
  using HeaderHashes =
      std::map<std::tuple<std::string, std::string, std::string>, std::set<std::uint64_t>>;
  static HeaderHashes header_hashes(const RunInfo& run);

  std::map<std::string, const FamilyInfo*> families_;
  std::map<std::pair<std::string, std::string>, std::set<std::string>> compilers_;
  HeaderHashes headers_;
};

/// The names of the headers that builds of this version of the family have read.
std::vector<std::string> headers_read(const Results& results, const Family& family);

/// Marks the trials whose family version or toolchain is not the current one as outdated. `next`
/// is a run that is about to be added.
void mark_outdated(Results& results, const RunInfo* next = nullptr);

}  // namespace ksweep
