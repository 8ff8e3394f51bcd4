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
#include "common/protocol/record.hpp"
#include "common/support/id_index.hpp"

namespace ksweep {

/// The trials of one problem on one device model: the only ones whose times are compared.
struct ProblemRanking {
  struct TimedTrial {
    TrialId id;
    double score;
    double run_s;
    bool unchecked = false;
  };
  TrialId first = 0;  ///< Any of its trials; that gives the problem and the device.
  std::size_t trials = 0;
  std::size_t timed = 0;
  /// The fastest few, fastest first. Unchecked trials are among them only if no pass has a time.
  std::vector<TimedTrial> fastest;

  /// The leaders that noise could put first.
  [[nodiscard]] std::vector<TimedTrial> finalists() const;
};

struct Winner {
  TrialId id;
  const Retiming::Entry* retimed;  ///< Null if the sweep's own time decided.
};

/// The name of the run's input that lists, one id to a line, the timed trials of earlier runs whose
/// configs its sweep leaves out. Only the last run keeps its list.
inline constexpr const char* kOutsideSweep = "--outside";

/// Everything that a result file holds. Records stay in their compact byte form, so that a
/// million of them fit in a few hundred megabytes.
///
/// A trial is outdated if its family or compiler has changed since it ran. Such a trial is kept
/// until it runs again, but has no row and no status: only `outdated` and `get` know of it.
class Results {
 public:
  /// A run, a rank of it, and a family's name.
  using Origin = std::tuple<std::int64_t, std::int64_t, std::string>;

  Results() = default;
  Results(Results&&) noexcept = default;
  Results& operator=(Results&&) = default;

  void add(RunInfo run);
  /// Its run must be known. Of two records of one trial, the later run's stands, and within a run
  /// a failure stands over a pass; so journals can be read in any order, and more than once.
  void add(const Record& record);
  void add(const Retiming& final);
  /// Replaces what the same rank started before in that run.
  void add(const TrialStarted& started);
  /// Extends the rank's toolchain, unless that has these lines.
  void add(const HeadersRead& read);

  /// Makes the trials of these origins outdated, also those added later, and all others current.
  void set_outdated(std::set<Origin> origins);
  /// Takes these trials of the runs so far out of their contests, and puts all others back.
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
  /// `12 pass, 1 wrong`.
  [[nodiscard]] std::string describe_counts() const;

  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  [[nodiscard]] Record at(std::size_t row) const;
  /// As `at`, but reuses the memory of `record`.
  void read(std::size_t row, Record& record) const;
  /// How many timings the records and the finals hold.
  [[nodiscard]] std::size_t samples() const;
  [[nodiscard]] Status status_at(std::size_t row) const { return rows_[row].status; }
  [[nodiscard]] const ProblemRanking& ranking_at(std::size_t row) const {
    return rankings_[rows_[row].ranking];
  }
  [[nodiscard]] bool has_message(std::size_t row) const { return rows_[row].has_message; }
  /// Whether the row has a time that may be ranked: it is inside the sweep, and is either a pass or
  /// of a problem that has none.
  [[nodiscard]] bool competes(std::size_t row) const;
  [[nodiscard]] Record get(TrialId id) const;
  [[nodiscard]] std::vector<TrialId> outdated() const;
  [[nodiscard]] bool is_outdated(TrialId id) const { return outdated_.contains(id); }
  [[nodiscard]] bool is_outside_sweep(TrialId id) const { return outside_.contains(id); }
  [[nodiscard]] std::optional<Status> status(TrialId id) const;
  [[nodiscard]] std::int64_t run_of(TrialId id) const { return rows_[find_row(id)].run; }
  /// The last run that finished a trial or a final; -1 if none has.
  [[nodiscard]] std::int64_t last_active_run() const;
  /// The trials that were in flight at a death of the job and have not ended since, by run.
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
  /// Whether there is a choice to make, and the finalists have not been timed together.
  [[nodiscard]] bool needs_final(const ProblemRanking& ranking) const;
  [[nodiscard]] std::optional<Winner> winner(const ProblemRanking& ranking) const;
  /// The trial's latest re-timing, or null.
  [[nodiscard]] const Retiming::Entry* retimed(TrialId id) const;
  /// The final that they all took part in, or null.
  [[nodiscard]] const Retiming* common_final(
      const std::vector<ProblemRanking::TimedTrial>& finalists) const;

 private:
  struct Row {
    std::string bytes;
    TrialId id;
    double score;
    float run_s;
    std::uint32_t ranking;
    std::uint32_t run;
    std::uint32_t samples;
    Status status;
    bool has_message;
  };

  [[nodiscard]] std::size_t find_row(TrialId id) const;
  [[nodiscard]] bool is_news(const Record& record) const;
  void place(const Record& record);
  void enter(const Row& row);
  void recount(std::uint32_t index);
  /// The trial's latest final, unless the trial has run again since.
  [[nodiscard]] const Retiming* final_of(TrialId id) const;
  [[nodiscard]] bool has_ended(const TrialStarted& started) const;

  std::vector<RunInfo> runs_;
  std::vector<std::vector<std::string>> models_;                    ///< By run and rank.
  std::map<std::string, std::set<std::string>> measurement_names_;  ///< By family.
  std::deque<Row> rows_;
  IdIndex row_of_;
  std::array<std::size_t, kStatusCount> counts_{};
  std::set<Origin> outdated_origins_;
  std::map<TrialId, std::string> outdated_;  ///< In their byte form.
  std::unordered_set<TrialId> outside_;
  std::deque<ProblemRanking> rankings_;
  std::unordered_map<std::uint64_t, std::uint32_t> ranking_of_;
  std::map<std::pair<std::int64_t, std::int64_t>, TrialStarted>
      last_started_;  ///< By run and rank.
  std::deque<Retiming> finals_;
  std::unordered_map<TrialId, const Retiming*> final_of_;
};

/// "120 points", or "about 8.4e+10 points".
std::string describe_points(const SpaceSize& space_size);

}  // namespace ksweep
