#pragma once

// What rank 0's orchestrator and the workers say to each other, in this order:
//
//   Setup  ->  Hello  ->  Start  ->  Ready
//   Request -> Batch -> Record...     Recall -> Returned     Retime -> Record..., Final
//   Finish ->  Goodbye
//
// `Finish` may come at any point, and a worker may send `Trouble` at any point.

#include <string>
#include <variant>
#include <vector>

#include "common/model/record.hpp"
#include "common/model/run_options.hpp"

namespace ksweep {

struct Task {
  Trial trial;
  Point reference_config;
  double best_us = NAN;  ///< The problem's best time so far on the worker's device model.

  static auto fields(auto& s) { return std::tie(s.trial, s.reference_config, s.best_us); }
};

struct Setup {
  FamilyFiles family;
  RunOptions options;
  static auto fields(auto& s) { return std::tie(s.family, s.options); }
};

struct Start {
  std::size_t device = 0;  ///< Among those of the worker's `Hello`.
  std::int64_t compilers = 1;
  std::int64_t run = 0;
  std::int64_t rank = 0;
  double elapsed_s = 0;
  std::string journal{};  ///< The file to append to; none if empty.
  static auto fields(auto& s) {
    return std::tie(s.device, s.compilers, s.run, s.rank, s.elapsed_s, s.journal);
  }
};

struct Batch {
  std::vector<Task> tasks;
  static auto fields(auto& s) { return std::tie(s.tasks); }
};

/// Asks for up to `count` unstarted trials back.
struct Recall {
  std::size_t count = 0;
  static auto fields(auto& s) { return std::tie(s.count); }
};

/// One problem's finalists.
struct Retime {
  std::vector<Task> tasks;
  static auto fields(auto& s) { return std::tie(s.tasks); }
};

/// The executions of each finalist, in turns of up to `kSamplesPerTurn` timings.
inline constexpr int kFinalTurns = 5;
inline constexpr int kSamplesPerTurn = 32;

struct Finish {};

using ToWorker = std::variant<Setup, Start, Batch, Recall, Retime, Finish>;

struct Hello {
  std::string host;
  std::vector<std::int64_t> cores;  ///< Those that the rank may use.
  std::int64_t machine_cores = 0;
  std::vector<DeviceFacts> devices;
  std::string toolchain;
  std::vector<std::string> warnings;
  static auto fields(auto& s) {
    return std::tie(s.host, s.cores, s.machine_cores, s.devices, s.toolchain, s.warnings);
  }
};

/// The compiler works, and so does the device.
struct Ready {};

struct Request {
  std::size_t trials = 0;
  static auto fields(auto& s) { return std::tie(s.trials); }
};

struct Returned {
  std::vector<TrialId> ids;
  static auto fields(auto& s) { return std::tie(s.ids); }
};

/// The worker cannot continue.
struct Trouble {
  std::string message;
  static auto fields(auto& s) { return std::tie(s.message); }
};

/// The worker's process got a signal that asks the job to stop.
struct Signalled {
  int signal = 0;
  static auto fields(auto& s) { return std::tie(s.signal); }
};

struct Goodbye {};

using FromWorker =
    std::variant<Hello, Ready, Request, Record, Returned, Final, Trouble, Signalled, Goodbye>;

}  // namespace ksweep
