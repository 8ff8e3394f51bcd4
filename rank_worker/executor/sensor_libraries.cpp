// The few functions of NVML and AMD SMI that ksweep calls, as their headers declare them. Each
// returns 0 if it succeeds.

#include <dlfcn.h>

#include <cstdlib>

#include "common/support/files.hpp"
#include "rank_worker/executor/sensors.hpp"

namespace ksweep::worker {
namespace {

/// Calls a library's function. Gives false if that fails, or if there is none of this name.
template <class... Arguments>
bool call_sensor(void* library, const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function != nullptr && function(arguments...) == 0;
}

std::optional<SensorLibrary> open_nvml(const std::string& address) {
  void* const nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  void* gpu = nullptr;
  if (nvml == nullptr || !call_sensor(nvml, "nvmlInit_v2") ||
      !call_sensor(nvml, "nvmlDeviceGetHandleByPciBusId_v2", address.c_str(), &gpu))
    return std::nullopt;
  const auto energy_j = [=]() -> std::optional<double> {
    unsigned long long millijoules = 0;
    if (!call_sensor(nvml, "nvmlDeviceGetTotalEnergyConsumption", gpu, &millijoules))
      return std::nullopt;
    return static_cast<double>(millijoules) / 1e3;
  };
  const auto throttle = [=] {
    // The software and hardware thermal slowdowns; the power cap, any hardware slowdown and the
    // brake.
    constexpr unsigned long long kHeat = 0x20U | 0x40U;
    constexpr unsigned long long kPower = 0x4U | 0x8U | 0x80U;
    unsigned long long reasons = 0;
    call_sensor(nvml, "nvmlDeviceGetCurrentClocksThrottleReasons", gpu, &reasons);
    return (reasons & kHeat) != 0    ? Throttle::heat
           : (reasons & kPower) != 0 ? Throttle::power
                                     : Throttle::none;
  };
  return SensorLibrary{energy_j, throttle};
}

std::optional<SensorLibrary> open_amd_smi(const std::string& address) {
  constexpr std::uint64_t kInitAmdGpus = 2;
  const std::string home = environment("ROCM_PATH");
  void* smi = dlopen("libamd_smi.so", RTLD_LAZY);
  if (smi == nullptr)
    smi = dlopen(((home.empty() ? "/opt/rocm" : home) + "/lib/libamd_smi.so").c_str(), RTLD_LAZY);
  // The address becomes a domain, and a bus, device and function of 8, 5 and 3 bits.
  std::uint64_t place = 0;
  const char* next = address.c_str();
  for (const unsigned bits : {0U, 8U, 5U, 3U}) {
    char* end = nullptr;
    place = place << bits | std::strtoull(next, &end, 16);
    next = *end == '\0' ? end : end + 1;
  }
  void* gpu = nullptr;
  if (smi == nullptr || !call_sensor(smi, "amdsmi_init", kInitAmdGpus) ||
      !call_sensor(smi, "amdsmi_get_processor_handle_from_bdf", place, &gpu))
    return std::nullopt;
  return SensorLibrary{[=]() -> std::optional<double> {
    std::uint64_t count = 0;
    std::uint64_t timestamp = 0;
    float microjoules_each = 0;
    if (!call_sensor(smi, "amdsmi_get_energy_count", gpu, &count, &microjoules_each, &timestamp))
      return std::nullopt;
    return static_cast<double>(count) * microjoules_each / 1e6;
  }};
}

}  // namespace

SensorLibrary open_sensors(const std::string& address) {
  if (address.empty()) return {.why_no_energy = "this device is no GPU"};
  std::optional<SensorLibrary> found = open_nvml(address);
  if (!found) found = open_amd_smi(address);
  if (!found)
    return {.why_no_energy =
                "neither NVML (libnvidia-ml.so.1) nor AMD SMI (libamd_smi.so) is there and knows "
                "the GPU at " +
                address};
  if (!found->energy_j()) return {{}, found->throttle, "the driver gives none for this GPU"};
  return *found;
}

}  // namespace ksweep::worker
