#include "rank_worker/supervisor/backend.hpp"

#include <unistd.h>

#include "common/support/hash.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"
#include "rank_worker/supervisor/visible_devices.hpp"

namespace ksweep::worker {
namespace {

/// Whether this is a GPU back end whose driver is not loaded. WSL has /dev/dxg for every vendor.
bool lacks_driver(const Backend& backend) {
  return backend.driver_file != nullptr && access(backend.driver_file, F_OK) != 0 &&
         access("/dev/dxg", F_OK) != 0;
}

}  // namespace

Toolkit find_toolkit(const std::string& backend) {
  const Backend* known = find_named(kBackends, backend);
  if (known == nullptr || known->toolkit == nullptr) return {backend, {}};
  std::optional<Path> program = find_program(known->toolkit, {});
  for (const std::string& home :
       {environment(known->home_variable), std::string(known->usual_home)}) {
    if (!program && !home.empty())
      program = find_program(fmt::format("bin/{}", known->toolkit), home);
  }
  if (!program) {
    fail("the manifest needs {0}, which is neither on the PATH nor under ${1} or {2}",
         known->toolkit, known->home_variable, known->usual_home);
  }
  static const Regex version(R"((?:release|version:?) ([\d.]+\S*(?: V\S+)?))");
  const CommandResult result = run_command({*program, "--version"});
  std::string identity = known->toolkit;
  for (std::size_t from = 0; const auto found = version.find(result.output, from);) {
    from = static_cast<std::size_t>(found->value.data() - result.output.data());
    identity.append(" ").append(found->value);
  }
  if (!result.ending.succeeded())
    fail("{} --version {}: {}", program->string(), result.ending.describe(),
         sanitize_output(result.output, 1000));
  // These add options, or choose the compiler behind the driver.
  std::string settings;
  for (const char* name :
       {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "HIPCC_COMPILE_FLAGS_APPEND",
        "HIPCC_LINK_FLAGS_APPEND", "HIP_CLANG_PATH"})
    settings += environment(name) + "\n";
  return {*program, identity + " settings " + to_hex(hash_bytes(settings))};
}

DetectedBackend probe_backend(const std::string& backend, const std::string& arch,
                              Platform& platform) {
  DetectedBackend detected{backend};
  try {
    const auto greeting =
        wire::decode<FromExecutor>(platform.await_greeting(detected.executor, "its executor", [&] {
          return platform.start_executor({backend}, arch);
        }));
    if (const auto* fault = std::get_if<DeviceFault>(&greeting)) throw Error(fault->message);
    const auto& list = std::get<DeviceList>(greeting);
    detected.devices = list.devices;
    if (!list.devices.empty()) return detected;
    detected.why_none = (list.why_none.empty() ? "no device" : list.why_none) +
                        (backend == kHostBackend.name ? "" : describe_visible_devices());
  } catch (const Error& error) {
    detected.why_none = error.what();
  }
  const Backend* known = find_named(kBackends, backend);
  if (detected.executor && known != nullptr && lacks_driver(*known))
    detected.why_none = fmt::format("this machine has no {} GPU driver", known->vendor);
  return detected;
}

DetectedBackend choose_backend(const std::string& backend, const std::string& arch, bool build_only,
                               std::vector<std::string>& warnings, Platform& platform) {
  const bool on_host = backend == kHostBackend.name;
  const bool host_arch = arch.starts_with("wave");
  if (!arch.empty() && !host_arch && !on_host) {
    if (!build_only)
      fail("--arch {} needs --build-only{}; a run takes its device's architecture", arch,
           arch.starts_with("gfx") ? ", or --backend host to emulate it" : "");
    const DeviceFacts facts = facts_of_architecture(arch);
    if (!backend.empty() && backend != facts.backend)
      fail("{} is a target of the {} back end, not of {}", arch, facts.backend, backend);
    return {facts.backend, {facts}};
  }
  if (host_arch && !backend.empty() && !on_host)
    fail("{} is a target of the host back end, not of {}", arch, backend);
  std::vector<std::string> causes;
  const bool chooses = backend.empty() && !host_arch;
  for (const Backend& gpu : kBackends) {
    // Starting a GPU runtime takes a while, so it is not tried on a machine without the driver.
    if (!chooses || gpu.vendor.empty() || lacks_driver(gpu)) continue;
    DetectedBackend detected = probe_backend(std::string(gpu.name), arch, platform);
    if (!detected.devices.empty()) return detected;
    causes.push_back(
        fmt::format("this machine has a driver for the {} back end, but that cannot be used: {}",
                    gpu.name, detected.why_none));
  }
  if (const std::string sign = sign_of_allotted_gpus(); chooses && !sign.empty()) {
    fail("the job holds GPUs on {} ({}), but {}\nTo run on the CPU, pass --backend host.",
         host_name(), sign, causes.empty() ? "no GPU's driver is loaded" : join(causes, "; "));
  }
  warnings.insert(warnings.end(), causes.begin(), causes.end());
  const std::string name = backend.empty() ? std::string(kHostBackend.name) : backend;
  platform.find_child({name}, "compiler");
  DetectedBackend detected = probe_backend(name, arch, platform);
  if (detected.devices.empty()) {
    fail("the {} back end cannot be used on {}: {}{}", name, host_name(), detected.why_none,
         build_only && name != kHostBackend.name ? "; name a target with --arch" : "");
  }
  return detected;
}

}  // namespace ksweep::worker
