#pragma once

// What a worker and its children say to each other.
//
//   compiler:  sends Toolchain when it starts; then BuildRequest -> Binary
//   executor:  sends DeviceList when it starts; then Open, and
//              Execute -> (Progress | Waiting | NeedBinary -> Binary)... -> Outcome | Doubt | Fault

#include <string>
#include <variant>
#include <vector>

#include "common/device/toolchain.hpp"
#include "common/plan/plan.hpp"
#include "common/protocol/record.hpp"

namespace ksweep {

using BinaryKey = std::uint64_t;

struct Toolchain {
  std::string identity;  ///< Changes whenever the same source might give another binary.
  static auto fields(auto& s) { return std::tie(s.identity); }
};

/// For the children of a command family.
struct ScriptRequest {
  Script script;
  std::vector<NamedText> files;  ///< What the scratch folder starts with.
  static auto fields(auto& s) { return std::tie(s.script, s.files); }
};

struct BuildRequest {
  std::string source;  ///< Or the bytes of a ScriptRequest.
  std::string arch;
  std::vector<std::string> options;
  std::vector<std::string> entries;  ///< Kernels that may be launched, if the source has them.
  static auto fields(auto& s) { return std::tie(s.source, s.arch, s.options, s.entries); }
};

struct KernelInfo {
  std::string name{};  ///< As in `BuildRequest::entries`.
  std::string symbol{};
  std::vector<std::int64_t> parameter_bytes{};
  Resources resources{};
  std::vector<std::string> parameter_types{};  ///< In C++; none if the compiler cannot tell.
  static auto fields(auto& s) {
    return std::tie(s.name, s.symbol, s.parameter_bytes, s.resources, s.parameter_types);
  }
};

struct Binary {
  Status status = Status::built;  ///< Or `invalid`, `build_error` or `timeout`, with a message.
  std::string message{};
  std::string code{};  ///< From a script, the bytes of its output files or of its instances.
  std::vector<KernelInfo> kernels{};
  double build_s = 0;
  std::vector<Header> headers{};  ///< Those that the compiler found by itself.
  static auto fields(auto& s) {
    return std::tie(s.status, s.message, s.code, s.kernels, s.build_s, s.headers);
  }
};

struct DeviceList {
  std::vector<DeviceFacts> devices;
  std::string why_none;
  static auto fields(auto& s) { return std::tie(s.devices, s.why_none); }
};

struct OpenDevice {
  std::string device;                    ///< Its identity: indices shift when a GPU drops out.
  BinaryKey support = 0;                 ///< The kernels that fill, check and time.
  std::int64_t sharers = 1;              ///< The executors on this device, which take turns.
  std::vector<std::string> variables{};  ///< With these, a command sees no other device.
  static auto fields(auto& s) { return std::tie(s.device, s.support, s.sharers, s.variables); }
};

struct TimingPolicy {
  bool warm = false;
  std::int64_t samples = 1;
  std::int64_t min_samples = 1;
  double best_us = NAN;  ///< The time to beat; NaN lets no trial stop as a loser.
  static auto fields(auto& s) { return std::tie(s.warm, s.samples, s.min_samples, s.best_us); }
};

/// The checks that run the reference on further inputs. A reference or a kernel that is sound on
/// the problem's own inputs may still crash on these, and the trial then goes on without that
/// check.
enum class ExtraCheck : std::uint8_t {
  none,
  probes,
  other_inputs,
  dropped_terms,
  wide_integers,
  all
};

struct RunTrial {
  Program kernel;
  Program reference;
  std::vector<BinaryKey> binaries;  ///< What the launches' `binary` indices stand for.
  std::uint64_t data_key = 0;       ///< Equal if the inputs and the reference's results are.
  std::uint64_t seed = 0;
  TimingPolicy timing;
  ScriptRequest script{};  ///< A command family has this in place of the programs.
  std::vector<ExtraCheck> skipped{};
  static auto fields(auto& s) {
    return std::tie(s.kernel, s.reference, s.binaries, s.data_key, s.seed, s.timing, s.script,
                    s.skipped);
  }
};

using ToExecutor = std::variant<OpenDevice, RunTrial, Binary>;

/// The executor has the device, and that gives the known answer.
struct DeviceOpened {};

/// What the executor does next, so that the worker knows how long to wait and whom to blame.
struct PhaseStarted {
  enum class Phase : std::uint8_t { setup, reference, kernel };
  Phase phase = Phase::setup;
  double extra_s = 0;  ///< Expected on top of one execution.
  ExtraCheck check = ExtraCheck::none;
  static auto fields(auto& s) { return std::tie(s.phase, s.extra_s, s.check); }
};

/// The executor starts or stops waiting for its turn on a shared device.
struct WaitingForGpuLock {
  bool waiting = false;
  static auto fields(auto& s) { return std::tie(s.waiting); }
};

struct NeedBinary {
  BinaryKey key = 0;
  static auto fields(auto& s) { return std::tie(s.key); }
};

/// The device reported an error. The executor is of no more use.
struct DeviceFault {
  std::string message;
  bool permanent = false;  ///< A fresh executor would do no better, as after a wrong known answer.
  static auto fields(auto& s) { return std::tie(s.message, s.permanent); }
};

/// A trial was wrong, and then so was the known answer. The executor is of no more use.
struct SelfTestFailed {
  Outcome outcome;
  static auto fields(auto& s) { return std::tie(s.outcome); }
};

using FromExecutor = std::variant<DeviceList, DeviceOpened, PhaseStarted, WaitingForGpuLock,
                                  NeedBinary, Outcome, SelfTestFailed, DeviceFault>;

}  // namespace ksweep
