#pragma once

#include <unordered_set>

#include "common/support/error.hpp"
#include "common/support/files.hpp"
#include "results/results.hpp"

namespace ksweep {

namespace tables {
struct TrialRow;
}

/// Writes a new HDF5 file at `path`. Its replay commands name the file `published_as`.
void write_result_file(const Results& results, const Path& path, const Path& published_as);

/// The file is not damaged, but comes from a later ksweep.
class NewerFormat : public Error {
 public:
  using Error::Error;
};

Results read_result_file(const Path& path);

/// Gives the columns and rows of `/trials` to exporters, without the column `first_sample`.
class TrialTable {
 public:
  explicit TrialTable(const Results& results);

  /// `measurements` are the family's `Results::measurement_names`.
  static std::vector<std::string> names(const FamilyInfo& family,
                                        const std::set<std::string>& measurements);
  [[nodiscard]] std::vector<Value> cells(const Record& record) const;
  /// Sets the columns that are derived from the row's record.
  void fill(tables::TrialRow& row) const;

 private:
  const Results* results_;
  std::unordered_set<TrialId> winners_;
  std::map<const FamilyInfo*, std::string> checked_against_;
};

/// The shell command that runs a stored trial again.
std::string replay_command(const Path& result_file, TrialId id);

}  // namespace ksweep
