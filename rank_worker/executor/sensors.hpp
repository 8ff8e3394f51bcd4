#pragma once

// A GPU's energy counter and the reasons for a lowered clock, from NVML or AMD SMI. The libraries
// are loaded at run time, and no setting of the GPU is changed.

#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

namespace ksweep::worker {

enum class Throttle : std::uint8_t { none, power, heat };

/// Each function is empty if no library offers it for this GPU.
struct SensorLibrary {
  std::function<std::optional<double>()> energy_j{};
  std::function<Throttle()> throttle{};
  std::string why_no_energy{};
};

/// `address` is the GPU's PCI address, such as `0000:3b:00.0`.
SensorLibrary open_sensors(const std::string& address);

/// The libraries are slow to start and to ask, so a thread does both.
class Sensors {
 public:
  explicit Sensors(const std::string& address);

  /// The worst cause that was seen at the last reading before `start_s`, or since.
  [[nodiscard]] Throttle throttle_since(double start_s);
  /// Waits for the next reading.
  void await_reading();

  /// Throws UnusableSetup if the GPU has no energy counter.
  void require_meter() const;

  struct Energy {
    double power_w;
    double per_execution_j;
  };
  /// Calls `execute` until the counter has given a good reading. It must run the program for a
  /// moment, wait for it, and say how many executions it made.
  Energy measure_energy(const std::function<std::int64_t()>& execute) const;

 private:
  void watch(const std::stop_token& stop);

  std::shared_future<SensorLibrary> library_;
  std::mutex mutex_;
  std::condition_variable_any read_;
  std::int64_t readings_ = 0;
  /// When the GPU was first seen to be free of each cause again; infinite while it is not.
  double power_until_s_ = 0, heat_until_s_ = 0;
  std::jthread watcher_;
};

}  // namespace ksweep::worker
