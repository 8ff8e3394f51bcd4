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

/// The rows of `/trials`, for other formats. They have no place in `/samples`.
class TrialTable {
 public:
  explicit TrialTable(const Results& results);

  static std::vector<std::string> names(const FamilyInfo& family);
  [[nodiscard]] std::vector<Value> cells(const Record& record) const;
  /// Sets the columns that follow from the row's record.
  void fill(tables::TrialRow& row) const;

 private:
  const Results* results_;
  std::unordered_set<TrialId> winners_;
};

std::string replay_command(const Path& result_file, TrialId id);

}  // namespace ksweep
