#include "common/device/device_facts.hpp"

#include <array>

#include "common/support/error.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

template <auto Member>
Value get(const DeviceFacts& facts) {
  return facts.*Member;
}

std::string_view without_features(std::string_view arch) { return arch.substr(0, arch.find(':')); }

/// The warp schedulers of a multiprocessor, or the SIMDs of a compute unit. On RDNA, HIP counts
/// pairs of compute units, and each unit has two SIMDs.
Value execution_units(const DeviceFacts& device) {
  if (device.backend == "host") return 1;
  return device.arch == "sm_60" ? 2 : 4;
}

Value matrix_cores(const DeviceFacts& device) {
  return device.compute_capability >= 80 ? "mma" : std::string(amd_matrix_cores(device.arch));
}

constexpr auto kFacts = std::to_array<DeviceFact>({
    {"device.backend", get<&DeviceFacts::backend>},
    {"device.name", get<&DeviceFacts::name>},
    {"device.arch",
     [](const DeviceFacts& d) -> Value { return std::string(without_features(d.arch)); }},
    {"device.compute_capability", get<&DeviceFacts::compute_capability>},
    {"device.compute_units", get<&DeviceFacts::compute_units>},
    {"device.execution_units", execution_units},
    {"device.matrix_cores", matrix_cores},
    {"device.wave_size", get<&DeviceFacts::wave_size>},
    {"device.max_block_size", get<&DeviceFacts::max_block_size>},
    {"device.max_shared_bytes", get<&DeviceFacts::max_shared_bytes>},
    {"device.memory_bytes", get<&DeviceFacts::memory_bytes>},
    {"device.cache_bytes", get<&DeviceFacts::cache_bytes>},
});

/// Wave size and shared memory belong to the architecture; the rest is that of a typical card.
/// On RDNA the units are pairs, as HIP reports them.
struct Architecture {
  std::string_view name;
  std::int64_t wave_size, shared_kib, compute_units, memory_gib, cache_mib;
};

constexpr auto kArchitectures = std::to_array<Architecture>({
    {"gfx906", 64, 64, 60, 32, 4},       // MI50
    {"gfx908", 64, 64, 120, 32, 8},      // MI100
    {"gfx90a", 64, 64, 110, 64, 8},      // half an MI250X
    {"gfx942", 64, 64, 304, 192, 256},   // MI300X
    {"gfx950", 64, 160, 256, 288, 256},  // MI355X
    {"gfx1030", 32, 64, 30, 32, 128},    // W6800
    {"gfx1100", 32, 64, 48, 48, 96},     // W7900
    {"gfx1101", 32, 64, 30, 16, 64},     // RX 7800 XT
    {"gfx1200", 32, 64, 16, 16, 32},     // RX 9060 XT
    {"gfx1201", 32, 64, 32, 16, 64},     // RX 9070 XT
    {"sm_70", 32, 96, 80, 32, 6},        // V100
    {"sm_75", 32, 64, 40, 16, 4},        // T4
    {"sm_80", 32, 163, 108, 80, 40},     // A100
    {"sm_86", 32, 99, 84, 48, 6},        // A40
    {"sm_89", 32, 99, 142, 48, 96},      // L40
    {"sm_90", 32, 227, 132, 80, 50},     // H100
    {"sm_90a", 32, 227, 132, 80, 50},    // H100
    {"sm_100", 32, 227, 148, 180, 126},  // B200
    {"sm_120", 32, 99, 170, 32, 96},     // RTX 5090
});

}  // namespace

std::string DeviceFacts::model() const {
  // Cards can share a name and an architecture and still differ in compute units.
  if (arch.empty() && compute_units == 0) return name;
  if (backend == "host") return fmt::format("{} ({})", name, arch);
  return fmt::format("{} ({}, {} compute units)", name, arch, compute_units);
}

std::string_view amd_matrix_cores(std::string_view arch) {
  arch = without_features(arch);
  if (arch == "gfx90a") return "cdna2";
  if (arch == "gfx942" || arch == "gfx950") return "cdna3";
  if (arch.starts_with("gfx11")) return "rdna3";
  return arch.starts_with("gfx120") ? "rdna4" : "";
}

std::int64_t host_wave_size(std::string_view arch) {
  return arch == "wave64" || amd_matrix_cores(arch).starts_with("cdna") ? 64 : 32;
}

std::span<const DeviceFact> device_facts() { return kFacts; }

std::optional<std::int64_t> cache_bytes_of_architecture(std::string_view arch) {
  if (find_named(kArchitectures, without_features(arch)) == nullptr) return std::nullopt;
  return facts_of_architecture(arch).cache_bytes;
}

DeviceFacts facts_of_architecture(std::string_view arch) {
  const Architecture* found = find_named(kArchitectures, without_features(arch));
  if (found == nullptr) {
    fail("unknown architecture '{}'; there are {}", arch, names_of(kArchitectures));
  }
  const bool nvidia = arch.starts_with("sm_");
  const auto digits = arch.substr(3, arch.find_first_not_of("0123456789", 3) - 3);
  return {.backend = nvidia ? "cuda" : "hip",
          .name = "no device",
          .arch = std::string(arch),
          .compute_capability = nvidia ? parse_integer(digits).value_or(0) : 0,
          .compute_units = found->compute_units,
          .wave_size = found->wave_size,
          .max_block_size = 1024,
          .max_shared_bytes = found->shared_kib * 1024,
          .memory_bytes = found->memory_gib * 1024 * 1024 * 1024,
          .cache_bytes = found->cache_mib * 1024 * 1024};
}

}  // namespace ksweep
