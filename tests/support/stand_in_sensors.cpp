// A library that poses as NVML for stand-in GPU 0, and as AMD SMI for GPU 1. It follows nvml.h
// and amdsmi.h. The GPU draws 200 W, and its counter advances every 20 ms.
//
//   STAND_IN_FOLDER   its file `reasons` holds the bits of the reasons for a lowered clock

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>

namespace {

constexpr int kNotFound = 6;

std::uint64_t millijoules() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(now / std::chrono::milliseconds(20)) * 4000;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are the libraries' names.
extern "C" {

int nvmlInit_v2() { return 0; }

int nvmlDeviceGetHandleByPciBusId_v2(const char* address, void** /*device*/) {
  return std::strcmp(address, "ffff:00:00.0") == 0 ? 0 : kNotFound;
}

int nvmlDeviceGetTotalEnergyConsumption(void* /*device*/, unsigned long long* energy) {
  *energy = millijoules();
  return 0;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void* /*device*/, unsigned long long* reasons) {
  *reasons = 0;
  if (const char* folder = std::getenv("STAND_IN_FOLDER"))
    std::ifstream(std::string(folder) + "/reasons") >> *reasons;
  return 0;
}

int amdsmi_init(std::uint64_t flags) { return flags == 2 ? 0 : 1; }

/// The address is a union of 64 bits: the function, the device, the bus and the domain, from bit 0.
int amdsmi_get_processor_handle_from_bdf(std::uint64_t address, void** /*device*/) {
  return address == 0xffff'01'00 ? 0 : kNotFound;
}

int amdsmi_get_energy_count(void* /*device*/, std::uint64_t* count, float* microjoules_each,
                            std::uint64_t* timestamp) {
  *count = millijoules() * 50;
  *microjoules_each = 20;
  *timestamp = 0;
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
