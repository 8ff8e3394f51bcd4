#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "common/device/toolchain.hpp"
#include "common/support/id_index.hpp"
#include "results/ranking.hpp"
#include "results/record_table.hpp"

namespace ksweep {

/// The name of a run's input that lists, one id to a line, the timed trials of earlier runs whose
/// configs the run's sweep leaves out. Only the last run keeps its list.
inline constexpr const char* kOutsideSweep = "--outside";

/// Everything that a result file holds: runs, trials and finals. Each current trial has a row.
///
/// A trial is outdated if its family or compiler has changed since it ran. Such a trial is kept
/// until it runs again, but has no row and no status: only `outdated` and `get` know of it.
class Results {
 public:
  /// A run, a rank of that run, and a family's name.
  using Origin = std::tuple<std::int64_t, std::int64_t, std::string>;

  Results() = default;
  Results(Results&&) noexcept = default;
  Results& operator=(Results&&) = default;

  /// A copy that another thread may read. It shares the records, as `RecordTable` describes.
  [[nodiscard]] Results snapshot() const { return *this; }

  void add(RunInfo run);
  /// The record's run must have been added. Of two records of one trial the later run's is kept,
  /// and within a run a failure replaces a pass. So journals can be read in any order, and
  /// repeatedly.
  void add(const Record& record);
  void add(const Retiming& final);
  /// Only the last start of each rank in each run is kept.
  void add(const TrialStarted& started);
  /// Appends the lines to the rank's toolchain, unless it has them already.
  void add(const HeadersRead& read);

  /// Marks all present and future trials of these origins as outdated, and all others as current.
  void set_outdated(std::set<Origin> origins);
  /// Takes these trials of earlier runs out of their rankings, and puts all others back.
  void set_outside_sweep(std::unordered_set<TrialId> ids);

  /// A copy without these trials and their finals.
  [[nodiscard]] Results without(const std::function<bool(const Record&)>& unwanted) const;

  [[nodiscard]] const std::vector<RunInfo>& runs() const { return runs_; }
  RunInfo& last_run() { return runs_.back(); }
  [[nodiscard]] const std::deque<Retiming>& finals() const { return finals_; }
  [[nodiscard]] const std::deque<ProblemRanking>& rankings() const { return rankings_; }
  [[nodiscard]] std::size_t count(Status status) const {
    return counts_.at(static_cast<std::size_t>(status));
  }
  [[nodiscard]] std::size_t failures() const;
  /// For example `12 pass, 1 wrong`.
  [[nodiscard]] std::string describe_counts() const;

  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  [[nodiscard]] Record at(std::size_t row) const;
  /// As `at`, but reuses the memory of `record`.
  void read(std::size_t row, Record& record) const { rows_.read(row, record); }
  [[nodiscard]] Status status_at(std::size_t row) const { return rows_[row].status; }
  [[nodiscard]] const ProblemRanking& ranking_at(std::size_t row) const {
    return rankings_[rows_[row].ranking];
  }
  [[nodiscard]] bool has_message(std::size_t row) const { return rows_[row].has_message; }
  /// Whether the row is ranked: it has a score, is inside the sweep, and either passed or belongs
  /// to a problem for which no trial passed.
  [[nodiscard]] bool competes(std::size_t row) const;
  [[nodiscard]] Record get(TrialId id) const;
  [[nodiscard]] std::vector<TrialId> outdated() const;
  [[nodiscard]] bool is_outdated(TrialId id) const { return outdated_.contains(id); }
  [[nodiscard]] bool is_outside_sweep(TrialId id) const { return outside_.contains(id); }
  [[nodiscard]] std::optional<Status> status(TrialId id) const;
  [[nodiscard]] std::int64_t run_of(TrialId id) const { return rows_[find_row(id)].run; }
  /// The last run that finished a trial or a final; -1 if none has.
  [[nodiscard]] std::int64_t last_active_run() const;
  /// The trials that were in flight when a job died and have not ended since, sorted by run.
  [[nodiscard]] std::vector<TrialStarted> interruptions() const;

  [[nodiscard]] const WorkerInfo& worker(std::int64_t run, std::int64_t rank) const;
  [[nodiscard]] const WorkerInfo& worker(const Record& record) const {
    return worker(record.run, record.rank);
  }
  [[nodiscard]] const FamilyInfo& family(const Record& record) const;
  /// The names of all the measurements that any trial of the family has.
  [[nodiscard]] std::set<std::string> measurement_names(const std::string& family) const;

  /// NaN if no trial of the problem competes on this device model.
  [[nodiscard]] double best_score(const std::string& family, const Point& problem,
                                  const std::string& model) const;
  /// Whether several trials compete, and the finalists have not yet been timed together.
  [[nodiscard]] bool needs_final(const ProblemRanking& ranking) const;
  [[nodiscard]] std::optional<Winner> winner(const ProblemRanking& ranking) const;
  /// The trial's latest re-timing, or null.
  [[nodiscard]] const Retiming::Entry* retimed(TrialId id) const;
  /// The final that all these trials took part in, or null.
  [[nodiscard]] const Retiming* common_final(
      const std::vector<ProblemRanking::TimedTrial>& finalists) const;

 private:
  Results(const Results&) = default;

  [[nodiscard]] std::size_t find_row(TrialId id) const;
  /// Whether the record is the first of its trial, or takes precedence over the stored one.
  [[nodiscard]] bool supersedes(const Record& record) const;
  void store(const Record& record);
  void add_to_ranking(const RecordTable::Row& row);
  void rebuild_ranking(std::uint32_t index);
  /// The trial's latest final, unless the trial has run again since.
  [[nodiscard]] const Retiming* final_of(TrialId id) const;
  [[nodiscard]] bool has_ended(const TrialStarted& started) const;

  std::vector<RunInfo> runs_;
  std::vector<std::vector<std::string>> models_;  ///< The device models, by run and rank.
  std::map<std::string, std::set<std::string>> measurement_names_;  ///< By family.
  RecordTable rows_;
  IdIndex row_of_;
  std::array<std::size_t, kStatusCount> counts_{};
  std::set<Origin> outdated_origins_;
  std::map<TrialId, std::string> outdated_;  ///< Encoded records.
  std::unordered_set<TrialId> outside_;
  std::deque<ProblemRanking> rankings_;
  IdIndex ranking_of_;
  /// By run and rank.
  std::map<std::pair<std::int64_t, std::int64_t>, TrialStarted> last_started_;
  std::deque<Retiming> finals_;
  std::unordered_map<TrialId, std::size_t> final_of_;  ///< Indices into `finals_`.
};

/// "120 points", or "about 8.4e+10 points".
std::string describe_points(const SpaceSize& space_size);

}  // namespace ksweep
