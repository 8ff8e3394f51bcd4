#pragma once

#include "results/owner_lock.hpp"
#include "results/results.hpp"

namespace ksweep {

/// The result file and the folder of journals beside it, held by one job at a time.
class ResultStore {
 public:
  /// Throws if the place cannot be written, or another job is writing there.
  explicit ResultStore(const Path& file);

  /// What earlier runs left, in the file and in journals.
  [[nodiscard]] Results load() const;

  /// The same, but if the file is damaged or gone, all that the journals still hold. A damaged file
  /// is moved aside. `notes` learns what was done.
  [[nodiscard]] Results recover(std::vector<std::string>& notes) const;
  [[nodiscard]] bool has_journals() const;
  /// Adds what the journals hold and `results` lacks.
  void merge_journals(Results& results) const;

  /// Journals the start of a run, which its records refer to.
  void begin(const RunInfo& run) const;
  [[nodiscard]] Path journal(std::int64_t run, std::size_t rank) const;
  /// Takes back `begin`, for a run that finished no trial.
  void cancel(std::int64_t run) const;

  /// Replaces the file in one step, so that a reader or a kill meets the old one or the new one.
  void publish(const Results& results) const;
  /// Only once all that they hold is published.
  void remove_journals() const;

  [[nodiscard]] const Path& file() const { return file_; }

 private:
  Path file_;
  Path folder_;
  OwnerLock lock_;
};

/// Where a result file keeps its journals and its lock.
Path journal_folder(const Path& file);
/// Whether a result file keeps its journals at this path, or would do so in its next run.
bool is_journal_folder(const Path& path);

/// The result file with whatever its journals add; for readers, who take no lock.
Results read_results(const Path& file);

}  // namespace ksweep
