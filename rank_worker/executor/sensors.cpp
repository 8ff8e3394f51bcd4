#include "rank_worker/executor/sensors.hpp"

#include <atomic>

#include "common/support/clock.hpp"
#include "rank_worker/executor/device.hpp"

namespace ksweep::worker {
namespace {

constexpr std::chrono::milliseconds kThrottleInterval{100}, kCounterInterval{1};
/// A GPU takes this long to reach its steady power. Counters advance about ten times a second, so
/// the energy is read between two of their steps that lie at least `kEnergyWindowS` apart.
constexpr double kSettleS = 0.2, kEnergyWindowS = 0.55;
constexpr double kCounterLimitS = 5;

struct CounterStep {
  double time_s;
  double energy_j;
};

}  // namespace

Sensors::Sensors(const std::string& address)
    : library_(std::async(std::launch::deferred, open_sensors, address)),
      watcher_([this](const std::stop_token& stop) { watch(stop); }) {}

void Sensors::watch(const std::stop_token& stop) {
  const std::shared_future own = library_;
  const SensorLibrary& library = own.get();
  while (library.throttle && !stop.stop_requested()) {
    const Throttle cause = library.throttle();
    std::unique_lock lock(mutex_);
    power_until_s_ = cause == Throttle::power ? INFINITY : std::min(power_until_s_, now_s());
    heat_until_s_ = cause == Throttle::heat ? INFINITY : std::min(heat_until_s_, now_s());
    ++readings_;
    read_.notify_all();
    read_.wait_for(lock, stop, kThrottleInterval, [] { return false; });
  }
}

Throttle Sensors::throttle_since(double start_s) {
  const std::scoped_lock lock(mutex_);
  return heat_until_s_ > start_s    ? Throttle::heat
         : power_until_s_ > start_s ? Throttle::power
                                    : Throttle::none;
}

void Sensors::await_reading() {
  std::unique_lock lock(mutex_);
  read_.wait_for(lock, 5 * kThrottleInterval,
                 [&, before = readings_] { return readings_ > before; });
}

void Sensors::require_meter() const {
  if (!library_.get().energy_j)
    throw UnusableSetup("energy_j and power_w need the GPU's energy meter: " +
                        library_.get().why_no_energy);
}

Sensors::Energy Sensors::measure_energy(const std::function<std::int64_t()>& execute) const {
  const SensorLibrary& library = library_.get();
  const double settled_s = now_s() + kSettleS;
  std::vector<CounterStep> steps;
  std::atomic<bool> done = false;
  std::jthread reader([&](const std::stop_token& stop) {
    for (auto last = library.energy_j();
         !stop.stop_requested() && now_s() < settled_s + kCounterLimitS;) {
      std::this_thread::sleep_for(kCounterInterval);
      const std::optional<double> now = library.energy_j();
      if (now && last && now != last && now_s() > settled_s) steps.push_back({now_s(), *now});
      last = now;
      if (!steps.empty() && steps.back().time_s - steps.front().time_s >= kEnergyWindowS) break;
    }
    done = true;
  });
  while (now_s() < settled_s) execute();
  const double started_s = now_s();
  std::int64_t executions = 0;
  do {
    executions += execute();
  } while (!done);
  const double each_s = (now_s() - started_s) / static_cast<double>(executions);
  reader.join();
  if (steps.size() < 2) throw UnusableSetup("the GPU's energy counter does not advance");
  const double power_w = (steps.back().energy_j - steps.front().energy_j) /
                         (steps.back().time_s - steps.front().time_s);
  return {power_w, power_w * each_s};
}

}  // namespace ksweep::worker
