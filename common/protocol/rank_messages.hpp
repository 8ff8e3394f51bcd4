#pragma once

// What rank 0's orchestrator and the workers say to each other, in this order:
//
//   Setup  ->  Hello  ->  Start  ->  Ready
//   Request -> Batch -> Record...     Recall -> Returned     Retime -> Record..., Final
//   Abandon -> Abandoned
//   Finish ->  Goodbye
//
// `Finish` may come at any point. So may a worker's `Heartbeat`, `DeviceLost`, `FatalError` and
// `Signalled`. `HeadersRead` comes before the first record whose build has read them.

#include <string>
#include <variant>
#include <vector>

#include "common/device/tool_identity.hpp"
#include "common/process/cores.hpp"
#include "common/protocol/child_messages.hpp"
#include "common/protocol/record.hpp"
#include "common/sweep/run_options.hpp"

namespace ksweep {

struct Task {
  Trial trial;
  Point reference_config;
  double best_us = NAN;    ///< The problem's best time so far on the worker's device model.
  std::size_t family = 0;  ///< Among those of `Setup`.

  static auto fields(auto& s) { return std::tie(s.trial, s.reference_config, s.best_us, s.family); }
};

/// A binary to use as it is, in place of building it.
struct Prebuilt {
  std::size_t family = 0;
  BinarySpec spec;
  Binary binary;
  static auto fields(auto& s) { return std::tie(s.family, s.spec, s.binary); }
};

struct Setup {
  std::vector<FamilyFiles> families;  ///< A command family comes alone.
  RunOptions options;
  std::vector<Prebuilt> prebuilt{};
  /// For each family, the headers that earlier runs have read. `Hello` gives their present hashes.
  std::vector<std::vector<std::string>> headers{};
  ToolHistory tools{};
  static auto fields(auto& s) {
    return std::tie(s.families, s.options, s.prebuilt, s.headers, s.tools);
  }
};

struct Placement {
  std::size_t device = 0;    ///< Among those of the worker's `Hello`.
  std::int64_t sharers = 1;  ///< The ranks on that device.
  std::int64_t compilers = 1;
  Cores cores{};  ///< To bind to.
  static auto fields(auto& s) { return std::tie(s.device, s.sharers, s.compilers, s.cores); }
};

struct StartRun {
  Placement placement;
  std::int64_t run = 0;
  std::int64_t rank = 0;
  double elapsed_s = 0;
  std::string journal{};            ///< The file to append to; none if empty.
  bool after_interruption = false;  ///< The last run did not reach its end.
  static auto fields(auto& s) {
    return std::tie(s.placement, s.run, s.rank, s.elapsed_s, s.journal, s.after_interruption);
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

/// The worker was silent for too long, and all that it holds has gone to others.
struct Abandon {};

struct Finish {};

using ToWorker = std::variant<Setup, StartRun, Batch, Recall, Retime, Abandon, Finish>;

struct Hello {
  std::string host;
  Cores cores;  ///< Those that the rank may use.
  std::int64_t machine_cores = 0;
  std::vector<DeviceFacts> devices;
  std::string toolchain;
  std::vector<std::string> warnings;
  std::vector<Cores> near_cores{};  ///< For each device.
  static auto fields(auto& s) {
    return std::tie(s.host, s.cores, s.machine_cores, s.devices, s.toolchain, s.warnings,
                    s.near_cores);
  }
};

/// The compiler works, and so does the device.
struct Ready {};

struct WorkRequest {
  std::size_t trials = 0;
  static auto fields(auto& s) { return std::tie(s.trials); }
};

struct RecalledTrials {
  std::vector<TrialId> ids;
  static auto fields(auto& s) { return std::tie(s.ids); }
};

/// The worker has had nothing else to say for a while.
struct Heartbeat {};

/// The worker holds nothing, and its requests count again.
struct Abandoned {};

/// The worker's device is of no more use. The others go on.
struct DeviceLost {
  std::string message;
  static auto fields(auto& s) { return std::tie(s.message); }
};

/// The sweep cannot continue.
struct FatalError {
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
    std::variant<Hello, Ready, WorkRequest, Record, RecalledTrials, Retiming, Heartbeat, Abandoned,
                 DeviceLost, FatalError, Signalled, Goodbye, HeadersRead>;

}  // namespace ksweep
