#pragma once

// Which trials of a result file still speak for a family. This follows from the sources and the
// toolchains that the file holds, so nothing else is stored for it.

#include <map>
#include <set>

#include "common/model/results.hpp"

namespace ksweep {

/// Each family's files and toolchains, as the runs so far have left them.
class CurrentVersions {
 public:
  /// The runs must outlive it.
  explicit CurrentVersions(const std::vector<RunInfo>& runs);
  void add(const RunInfo& run);

  /// As the last run that had it knew it; null if none had.
  [[nodiscard]] const FamilyInfo* family(const std::string& name) const;
  /// Ranks may differ, so there can be several. Empty if the family never met this device model.
  [[nodiscard]] std::set<std::string> toolchains(const std::string& family,
                                                 const std::string& model) const;

 private:
  std::map<std::string, const FamilyInfo*> families_;
  std::map<std::pair<std::string, std::string>, std::set<std::string>> toolchains_;
};

/// Makes those trials outdated whose family's version or toolchain is not the current one. `next`
/// is a run that is about to be added.
void mark_outdated(Results& results, const RunInfo* next = nullptr);

}  // namespace ksweep
