#pragma once

// The messages between rank 0's orchestrator (left) and each worker (right):
//
//   Setup    -> Hello            once, to learn the rank's devices and compiler
//   StartRun -> Ready            once, with the rank's device and journal
//   Batch    -> Record...        in answer to each WorkRequest
//   Recall   -> RecalledTrials   to move trials to an idle worker
//   Retime   -> Retiming         a final; first a Record for each finalist that fails
//   Abandon  -> Abandoned        after the worker has been silent
//   Finish   -> Goodbye          at any point
//
// A worker may send Heartbeat, DeviceLost, FatalError and Signalled at any point. It sends
// HeadersRead before the first record whose build has read those headers.

#include <string>
#include <variant>
#include <vector>

#include "common/device/tool_identity.hpp"
#include "common/process/cores.hpp"
#include "common/protocol/child_messages.hpp"
#include "common/protocol/record.hpp"
#include "common/sweep/run_options.hpp"

namespace ksweep {

/// A trial for a worker to run.
struct Task {
  Trial trial;
  Point reference_config;  ///< The config with which the reference is built.
  double best_us = NAN;    ///< The problem's best time so far on the worker's device model.
  std::size_t family = 0;  ///< An index into `Setup::families`.
  double survey_s = 0;     ///< For how long to look for `Outcome::proposals` after the trial.

  static auto fields(auto& s) {
    return std::tie(s.trial, s.reference_config, s.best_us, s.family, s.survey_s);
  }
};

/// A binary to use as it is, in place of building it.
struct Prebuilt {
  std::size_t family = 0;
  BinarySpec spec;
  Binary binary;
  static auto fields(auto& s) { return std::tie(s.family, s.spec, s.binary); }
};

struct Setup {
  std::vector<FamilyFiles> families;  ///< A command family is always the only one.
  RunOptions options;
  std::vector<Prebuilt> prebuilt{};
  /// For each family, the headers that earlier runs have read. `Hello` gives their present hashes.
  std::vector<std::vector<std::string>> headers{};
  ToolHistory tools{};
  std::string data_folder{};  ///< Has the data files by the time of `StartRun`.
  static auto fields(auto& s) {
    return std::tie(s.families, s.options, s.prebuilt, s.headers, s.tools, s.data_folder);
  }
};

/// The device and the cores that a rank is given.
struct Placement {
  std::size_t device = 0;    ///< An index into `Hello::devices`.
  std::int64_t sharers = 1;  ///< How many ranks use that device.
  std::int64_t compilers = 1;
  Cores cores{};  ///< The cores that the rank binds itself to.
  static auto fields(auto& s) { return std::tie(s.device, s.sharers, s.compilers, s.cores); }
};

struct StartRun {
  Placement placement;
  std::int64_t run = 0;
  std::int64_t rank = 0;
  double elapsed_s = 0;
  std::string journal{};            ///< The path of the rank's journal; empty for none.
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

/// In a whole final, each finalist runs in this many turns, each of up to `kSamplesPerTurn`
/// timings.
inline constexpr int kFinalTurns = 5;
inline constexpr int kSamplesPerTurn = 32;

/// Asks for a final of these trials, which are of one problem.
struct Retime {
  std::vector<Task> tasks;
  std::size_t turns = kFinalTurns;
  static auto fields(auto& s) { return std::tie(s.tasks, s.turns); }
};

/// Tells a worker that was silent for too long to drop its work, which has been reassigned.
struct Abandon {};

struct Finish {};

using ToWorker = std::variant<Setup, StartRun, Batch, Recall, Retime, Abandon, Finish>;

struct Hello {
  std::string host;
  Cores cores;  ///< The cores that the rank may use.
  std::int64_t machine_cores = 0;
  std::vector<DeviceFacts> devices;
  std::string toolchain;
  std::vector<std::string> warnings;
  std::vector<Cores> near_cores{};  ///< For each device, the cores closest to it.
  static auto fields(auto& s) {
    return std::tie(s.host, s.cores, s.machine_cores, s.devices, s.toolchain, s.warnings,
                    s.near_cores);
  }
};

/// Sent once the rank's compiler and device have both been shown to work.
struct Ready {};

struct WorkRequest {
  std::size_t trials = 0;
  static auto fields(auto& s) { return std::tie(s.trials); }
};

struct RecalledTrials {
  std::vector<TrialId> ids;
  static auto fields(auto& s) { return std::tie(s.ids); }
};

/// Sent when the worker has sent nothing else for a while.
struct Heartbeat {};

/// The worker has dropped its work, and may be given more.
struct Abandoned {};

/// The worker's device can no longer be used. The other workers carry on.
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
