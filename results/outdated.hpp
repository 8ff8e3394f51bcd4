#pragma once

// Which trials of a result file still speak for a family. This follows from the sources and the
// toolchains that the file holds, so nothing else is stored for it.

#include <map>
#include <set>

#include "results/results.hpp"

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
  [[nodiscard]] std::set<std::string> compilers(const std::string& family,
                                                const std::string& model) const;
  /// The name of a header that `next` finds otherwise than the runs so far, if there is one.
  [[nodiscard]] std::optional<std::string> changed_header(const RunInfo& next) const;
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

/// Makes those trials outdated whose family's version or toolchain is not the current one. `next`
/// is a run that is about to be added.
void mark_outdated(Results& results, const RunInfo* next = nullptr);

}  // namespace ksweep
