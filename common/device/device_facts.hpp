#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>

#include "common/expr/value.hpp"

namespace ksweep {

/// The properties of one device.
struct DeviceFacts {
  std::string backend{};
  std::string name{};
  std::string arch{};     ///< The compiler's target in full, such as `gfx90a:sramecc+:xnack-`.
  std::string address{};  ///< PCI address.
  std::string uuid{};
  std::string driver{};
  std::int64_t compute_capability = 0;  ///< 90 for sm_90; 0 on other vendors' devices.
  std::int64_t compute_units = 0;
  std::int64_t wave_size = 0;
  std::int64_t max_block_size = 0;
  std::int64_t max_shared_bytes = 0;  ///< The most shared memory (LDS) of one block.
  std::int64_t memory_bytes = 0;
  std::int64_t cache_bytes = 0;  ///< The last-level cache that a cold timing flushes.
  std::int64_t clock_khz = 0;

  /// The device's model. Times are comparable only between devices of one model.
  [[nodiscard]] std::string model() const;
  /// Identifies a GPU within its node, whatever its index. Partitions of a GPU share its address.
  [[nodiscard]] std::string identity() const { return address + "/" + uuid; }

  static auto fields(auto& s) {
    return std::tie(s.backend, s.name, s.arch, s.address, s.uuid, s.driver, s.compute_capability,
                    s.compute_units, s.wave_size, s.max_block_size, s.max_shared_bytes,
                    s.memory_bytes, s.cache_bytes, s.clock_khz);
  }
};

/// A `device.*` name of the expression language.
struct DeviceFact {
  std::string_view name;
  Value (*get)(const DeviceFacts&);
};
std::span<const DeviceFact> device_facts();

/// The generation of an AMD target's matrix cores: `cdna2`, `cdna3`, `rdna3` or `rdna4`. It is
/// empty if the built-in kernels have no matrix instructions for the target.
std::string_view amd_matrix_cores(std::string_view arch);

/// The wave size of the host back end when it emulates this architecture.
std::int64_t host_wave_size(std::string_view arch);

/// The facts of a typical device, for `--build-only --arch`. Throws on an unknown architecture.
DeviceFacts facts_of_architecture(std::string_view arch);
std::optional<std::int64_t> cache_bytes_of_architecture(std::string_view arch);

}  // namespace ksweep
