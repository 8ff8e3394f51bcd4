#pragma once

#include <array>

#include "common/protocol/child_messages.hpp"
#include "rank_worker/supervisor/platform.hpp"

namespace ksweep::worker {

/// A back end is a compiler program and an executor program for one kind of device.
struct Backend {
  std::string_view name;
  std::string_view vendor{};          ///< Empty if the device is no GPU.
  const char* driver_file = nullptr;  ///< Exists if the vendor's driver is loaded.
  /// The toolkit's compiler, and where it is installed: by a variable, or usually.
  const char *toolkit = nullptr, *home_variable = nullptr, *usual_home = nullptr;
};

inline constexpr Backend kHostBackend{"host"};
/// In order of preference.
inline constexpr std::array kBackends{
    Backend{"hip", "AMD", "/dev/kfd", "hipcc", "ROCM_PATH", "/opt/rocm"},
    Backend{"cuda", "NVIDIA", "/dev/nvidiactl", "nvcc", "CUDA_HOME", "/usr/local/cuda"},
    kHostBackend};

/// The compiler that builds a family with `compiler = "toolkit"`.
struct Toolkit {
  std::string program;
  std::string identity;  ///< Changes whenever the same source might give another binary.
};
/// Throws if it is not installed. The host's own compiler is its toolkit, and has no identity here.
Toolkit find_toolkit(const std::string& backend);

/// A back end's devices, with the executor that listed them and has not opened one yet.
struct DetectedBackend {
  std::string backend;
  std::vector<DeviceFacts> devices{};
  std::string why_none{};
  std::unique_ptr<Child> executor{};
};

DetectedBackend probe_backend(const std::string& backend, const std::string& arch,
                              Platform& platform = Platform::real());

/// Gives the back end that was asked for, or else the first with a device. Throws if there is none,
/// or if the job holds GPUs and none can be used. Adds a warning for other GPUs that cannot be
/// used.
DetectedBackend choose_backend(const std::string& backend, const std::string& arch, bool build_only,
                               std::vector<std::string>& warnings,
                               Platform& platform = Platform::real());

}  // namespace ksweep::worker
