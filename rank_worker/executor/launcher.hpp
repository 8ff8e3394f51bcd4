#pragma once

#include <functional>

#include "rank_worker/executor/modules.hpp"

namespace ksweep::worker {

/// The executor's interface to one kind of implementation; see `implementations/kinds.hpp`.
/// `trial.binaries` has the keys for which a launch's `binary` is an index.
class Launcher {
 public:
  struct Context {
    Device* device;
    const DeviceFacts* facts;
    Modules* modules;
  };

  virtual ~Launcher() = default;

  [[nodiscard]] virtual bool handles(const Launch& launch) const = 0;
  /// Loads what the launch needs, before any checking or timing. May throw UnsupportedLaunch.
  virtual void prepare(const Launch& launch, const RunTrial& trial) = 0;
  /// Queues the work. `buffers` has the address of each of the program's buffers, or null for an
  /// absent one. The addresses and the stream change between calls. May throw UnsupportedLaunch.
  virtual void enqueue(const Launch& launch, const RunTrial& trial, std::span<void* const> buffers,
                       Stream stream) = 0;
  /// The module whose variables receive the buffers that have a `symbol`; null if there is none.
  virtual Module* module(const Launch& /*launch*/, const RunTrial& /*trial*/) { return nullptr; }

  /// Gives the time of a launch on the trial's buffers, or infinity if it cannot run or is wrong.
  /// If it takes longer than the second argument, it is timed once and not checked.
  using Time = std::function<float(const Launch&, float)>;
  /// For a kind that finds its configs on the device: the value for `Outcome::proposals`.
  virtual std::string propose(const Launch& /*launch*/, const RunTrial& /*trial*/,
                              const Time& /*time_us*/) {
    return {};
  }
};

/// One launcher of each kind.
class Launchers {
 public:
  explicit Launchers(const Launcher::Context& context);
  [[nodiscard]] Launcher& of(const Launch& launch) const;

 private:
  std::vector<std::unique_ptr<Launcher>> all_;
};

}  // namespace ksweep::worker
