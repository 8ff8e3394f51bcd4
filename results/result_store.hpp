#pragma once

#include "results/owner_lock.hpp"
#include "results/results.hpp"

namespace ksweep {

/// The result file and the folder of journals beside it, held by one job at a time.
class ResultStore {
 public:
  /// Throws if the place cannot be written, or another job is writing there.
  explicit ResultStore(const Path& file);

  /// Reads what earlier runs left, in the file and in journals.
  [[nodiscard]] Results load() const;

  /// As `load`, but if the file is damaged or gone, gives all that the journals still hold. A
  /// damaged file is moved aside. What was done is appended to `notes`.
  [[nodiscard]] Results recover(std::vector<std::string>& notes) const;
  [[nodiscard]] bool has_journals() const;
  /// Adds what the journals hold and `results` lacks.
  void merge_journals(Results& results) const;

  /// Journals the start of a run, which its records refer to, and saves its data files beside the
  /// journals for the workers to read.
  void begin(const RunInfo& run) const;
  [[nodiscard]] Path journal(std::int64_t run, std::size_t rank) const;
  /// Undoes `begin`, for a run that finished no trial.
  void cancel(std::int64_t run) const;

  /// Writes and syncs a new file and renames it into place, so that a reader or a kill meets either
  /// the old file or the new one. It may run on any thread, but only once at a time.
  void publish(const Results& results) const;
  /// Call this only once all that the journals hold is published.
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

/// Reads the result file and whatever its journals add, without taking the lock.
Results read_results(const Path& file);

}  // namespace ksweep
