#pragma once

// Running a recorded trial again, as it was or shrunk.

#include "engine/local_worker.hpp"
#include "engine/warn.hpp"
#include "results/results.hpp"

namespace ksweep::engine {

/// The record with this id, or with the only id that starts so. `file` is named in errors.
Record find_trial(const Results& results, const std::string& id, const Path& file);

/// The trial with the changes of some `NAME=VALUE` texts.
Trial with_assignments(const Family& family, Trial trial, std::span<const std::string> assignments);

/// How a replay differs from the recorded run.
struct ReplayOverrides {
  std::vector<NamedText> options{};    ///< By their names in `run_options()`.
  std::vector<std::string> sources{};  ///< Edited source files, or folders of them.
};

/// Runs trials of a stored record's family, with the sources and options of the record's run.
class TrialReplayer {
 public:
  /// `base` gives the options that a run does not record, such as the binary cache.
  TrialReplayer(const Results& results, const Record& record, const ReplayOverrides& overrides,
                RunOptions base, const Warn& warn);

  /// Returns the records in the order of the trials, which must all differ.
  std::vector<Record> run(std::span<const Trial> trials);

  [[nodiscard]] const Sweep& sweep() const { return sweep_; }
  [[nodiscard]] const DeviceFacts& device() const { return worker_.device(); }
  /// Whether the sources, the headers and the device model are all the recorded ones.
  [[nodiscard]] bool is_as_recorded() const { return as_recorded_; }

 private:
  Sweep sweep_;
  LocalWorker worker_;
  std::int64_t run_;
  bool as_recorded_;
};

/// A recorded failure may be flaky, so it gets this many tries to fail again.
inline constexpr int kTriesToReproduce = 3;

struct ShrunkFailure {
  Record record;                         ///< Of the smallest trial that failed in the same way.
  std::vector<std::string> assignments;  ///< `NAME=VALUE` for each parameter that changed.
  std::size_t tries;
  bool smallest;  ///< False if time ran out first.
};

/// Looks for the smallest trial that fails as `original` does. Returns nothing if `original` no
/// longer fails. The overrides and the options are those of `TrialReplayer`.
std::optional<ShrunkFailure> shrink_failure(const Results& results, const Record& original,
                                            const ReplayOverrides& overrides, RunOptions base,
                                            double limit_s, const Warn& warn);

}  // namespace ksweep::engine
