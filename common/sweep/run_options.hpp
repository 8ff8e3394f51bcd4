#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "common/family/trial.hpp"
#include "common/sweep/strategies.hpp"

namespace ksweep {

struct RunOptions {
  std::string backend;    ///< Empty: that of the machine's GPU, else `host`.
  std::string strategy;   ///< Empty: `random` under a limit on trials or time, else `grid`.
  std::string objective;  ///< Empty: the time.
  std::optional<std::int64_t> trials;
  bool per_problem = false;
  std::int64_t seed = 0;
  std::optional<double> time_s;
  double timeout_s = 10;
  double build_timeout_s = 120;
  std::vector<std::string> problems;
  std::vector<std::string> instances;
  std::vector<std::string> set;
  bool build_only = false;
  std::string arch;
  std::string cache = "cold";  ///< `cold`, `dirty` or `warm`.
  std::int64_t samples = 144;
  std::int64_t min_samples = 3;
  std::int64_t compilers = 0;  ///< 0: one for each core.
  std::string binary_cache;
  std::uint64_t binary_cache_bytes = std::uint64_t{4} << 30U;
  double heartbeat_s = 30;
  bool events = false;
  bool allow_changed = false;
  std::vector<Status> retry;
  bool share_gpus = false;
  double stall_timeout_s = 30;
  std::optional<double> max_flops;
  std::int64_t per_binary = 12;
  bool shrink = false;
  std::string junit;
  std::vector<std::string> known;
  std::vector<std::string> priors;
  std::vector<std::string> blas_libraries;  ///< Each is `NAME=PATH`.
  bool tuning = false;  ///< Each problem starts with its default config, and has a weight.
  bool confirm = true;  ///< Repeats a wrong or crashed trial in a fresh executor.

  [[nodiscard]] std::string mode() const;
  /// Whether a trial counts toward `--trials`. A hunt replaces one that proves nothing, since its
  /// next problem may; elsewhere all the trials of a problem would end alike.
  [[nodiscard]] bool counts(Status status) const {
    return counts_as_trial(status) &&
           (status != Status::unchecked || !strategy_traits(strategy).hunts_bugs);
  }
  /// As `RunInfo::retry` holds them.
  [[nodiscard]] std::string retried() const;

  static auto fields(auto& s) {
    return std::tie(s.backend, s.strategy, s.trials, s.per_problem, s.seed, s.time_s, s.timeout_s,
                    s.build_timeout_s, s.problems, s.set, s.build_only, s.arch, s.cache, s.samples,
                    s.min_samples, s.compilers, s.binary_cache, s.binary_cache_bytes, s.heartbeat_s,
                    s.allow_changed, s.retry, s.share_gpus, s.stall_timeout_s, s.max_flops,
                    s.per_binary, s.shrink, s.junit, s.confirm, s.instances, s.tuning, s.objective,
                    s.events, s.known, s.blas_libraries, s.priors);
  }
};

/// The objective as `RunOptions` and `RunInfo` hold it.
std::string parse_objective(std::string_view text);

/// An option of the command line, which is also a key of a sweep's `[run]` table.
struct RunOption {
  std::string_view name;
  std::string_view argument;  ///< Empty for a switch; `FILE` and `DIR` are paths.
  std::string_view help;
  bool repeats;
  /// Throws an Error on a bad value.
  void (*apply)(RunOptions&, const std::string&);
};
std::span<const RunOption> run_options();

}  // namespace ksweep
