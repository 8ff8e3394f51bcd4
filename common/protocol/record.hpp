#pragma once

// The results of a sweep. These structs are journal entries: a new member needs a default, a place
// in `fields`, and a tag in `results/journal/tagged_entry.cpp`.

#include <cmath>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "common/device/device_facts.hpp"
#include "common/family/family.hpp"
#include "common/family/trial.hpp"

namespace ksweep {

/// The most of each GPU resource that any of a trial's kernels uses; -1 if it is not known.
struct Resources {
  std::int64_t registers = -1;
  std::int64_t spill_bytes = -1;
  std::int64_t shared_bytes = -1;

  static auto fields(auto& s) { return std::tie(s.registers, s.spill_bytes, s.shared_bytes); }
};

/// A further number that was measured for a trial, such as `energy_j`. Every name becomes a column
/// of the result file, so a new measurement changes no format.
struct Measurement {
  std::string name;
  double value = NAN;

  bool operator==(const Measurement&) const = default;
  static auto fields(auto& s) { return std::tie(s.name, s.value); }
};

/// The measurement that holds the value of `--objective`, if the run has one.
inline constexpr std::string_view kObjective = "objective";

/// How many times as bad a score is as another. For positive scores it is their ratio.
inline double score_ratio(double score, double other) {
  if (score > 0 && other > 0) return score / other;
  const double gap =
      score == other ? 0 : std::abs(score - other) / std::abs(std::min(score, other));
  return score > other ? 1 + gap : 1 / (1 + gap);
}

/// How a trial ended on the device.
struct Outcome {
  Status status = Status::pass;
  std::string message{};
  std::vector<float> samples_us{};
  double max_error = NAN;    ///< The largest absolute difference from the reference.
  double error_ratio = NAN;  ///< The largest ratio of a difference to its tolerance.
  double launch_us = NAN;    ///< The cost of a launch, which the samples leave out.
  bool flaky = false;        ///< It failed, but has also passed.
  std::vector<Measurement> measurements{};
  /// Other values of the family's one tuning parameter that are worth a trial, each with a rough
  /// time, as in `a=12.5 b=13.1`. This is how a vendor's algorithms are searched.
  std::string proposals{};

  static auto fields(auto& s) {
    return std::tie(s.status, s.message, s.samples_us, s.max_error, s.error_ratio, s.launch_us,
                    s.flaky, s.measurements, s.proposals);
  }
};

/// Everything that is known of one finished trial.
struct Record {
  std::string family{};
  Trial trial{};
  Outcome outcome{};
  double time_us = NAN;  ///< The samples' median; NaN if it is missing or physically impossible.
  double spread = NAN;   ///< The samples' interquartile range over their median.
  double flops = NAN;
  Resources resources{};
  double build_s = NAN;
  bool cached = false;    ///< Its binary came from the disk cache.
  double run_s = 0;       ///< How long it held the device.
  double finished_s = 0;  ///< When it ended, from the start of its run.
  std::int64_t run = 0;
  std::int64_t rank = 0;

  /// A measurement by its name; NaN if the trial has none.
  [[nodiscard]] double measured(std::string_view name) const;
  /// What ranking and search minimise: the objective, or else the time in microseconds. NaN if the
  /// trial does not compete.
  [[nodiscard]] double score() const;
  static auto fields(auto& s) {
    return std::tie(s.family, s.trial, s.outcome, s.time_us, s.spread, s.flops, s.resources,
                    s.build_s, s.cached, s.run_s, s.finished_s, s.run, s.rank);
  }
};

/// The result of a final, in which one problem's best configs are timed again in turns on one GPU.
struct Retiming {
  struct Entry {
    TrialId id = 0;
    double time_us = NAN;
    std::vector<float> samples_us{};
    double objective = NAN;  ///< From this final's measurements; NaN if the run has no objective.

    /// As `Record::score`, from this timing.
    [[nodiscard]] double score() const {
      return time_us > 0 ? (std::isnan(objective) ? time_us : objective) : NAN;
    }
    /// Whether the finalist could not be run, for example because memory was short.
    [[nodiscard]] bool refused() const { return std::isnan(time_us) && samples_us.empty(); }
    static auto fields(auto& s) { return std::tie(s.id, s.time_us, s.samples_us, s.objective); }
  };
  std::vector<Entry> entries;
  double finished_s = 0;
  std::int64_t run = 0;
  std::int64_t rank = 0;

  static auto fields(auto& s) { return std::tie(s.entries, s.finished_s, s.run, s.rank); }
};

/// Journalled just before a trial runs on the device. If it is the last entry of a rank's journal,
/// the trial was in flight when the job died.
struct TrialStarted {
  TrialId id = 0;  ///< 0 means that the rank was told to stop, and runs no trial.
  std::int64_t run = 0;
  std::int64_t rank = 0;
  bool finalist = false;

  static auto fields(auto& s) { return std::tie(s.id, s.run, s.rank, s.finalist); }
};

/// The machine, device and compiler of one rank.
struct WorkerInfo {
  std::string host;
  DeviceFacts device;
  std::string toolchain;
  std::int64_t compilers = 0;
  std::string retired{};  ///< Why the device was taken out of use, if it was.

  static auto fields(auto& s) {
    return std::tie(s.host, s.device, s.toolchain, s.compilers, s.retired);
  }
};

/// What a result file stores of a family.
struct FamilyInfo {
  std::string name;
  std::vector<std::string> problem_names;
  std::vector<std::string> config_names;
  FamilyFiles files;

  static auto fields(auto& s) { return std::tie(s.name, s.problem_names, s.config_names, s.files); }
};

FamilyInfo info_of(const Family& family);

/// How many points of a space a constraint was the first to exclude.
struct Exclusion {
  std::string constraint;
  double points = 0;

  static auto fields(auto& s) { return std::tie(s.constraint, s.points); }
};

/// The number of valid points of a search space, and how many each constraint excluded.
struct SpaceSize {
  double valid = 0;
  std::vector<Exclusion> excluded;
  bool exact = true;  ///< False for an estimate.

  static auto fields(auto& s) { return std::tie(s.valid, s.excluded, s.exact); }
};

/// One start of `ksweep run` on a result file. Each record names the run and rank that made it.
struct RunInfo {
  std::int64_t index = 0;
  std::string version;
  std::string command;
  std::string started;  ///< UTC, in ISO 8601.
  std::string strategy;
  std::int64_t seed = 0;
  std::string mode;  ///< `cold`, `dirty`, `warm` or `build-only`.
  double timeout_s = 0;
  double build_timeout_s = 0;
  std::vector<FamilyInfo> families;
  std::vector<NamedText> inputs;    ///< The sweep file and the problem lists.
  std::vector<WorkerInfo> workers;  ///< By rank.
  SpaceSize space_size;
  double elapsed_s = 0;
  bool complete = false;    ///< It reached the end of its trials or of its budget.
  std::string retry{};      ///< The statuses whose trials it repeats, with commas between.
  double budget_s = NAN;    ///< Its time budget, from `--time`.
  std::string objective{};  ///< Empty if its trials are ranked by time.

  static auto fields(auto& s) {
    return std::tie(s.index, s.version, s.command, s.started, s.strategy, s.seed, s.mode,
                    s.timeout_s, s.build_timeout_s, s.families, s.inputs, s.workers, s.space_size,
                    s.elapsed_s, s.complete, s.retry, s.budget_s, s.objective);
  }
};

}  // namespace ksweep
