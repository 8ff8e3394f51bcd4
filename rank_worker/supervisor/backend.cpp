#include "rank_worker/supervisor/backend.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "common/support/clock.hpp"
#include "common/support/format.hpp"
#include "common/support/text.hpp"

namespace ksweep::worker {
namespace {

constexpr double kGreetingLimitS = 120;
constexpr int kMaxKills = 5;
constexpr std::array<std::string_view, 3> kBackends{"hip", "cuda", "host"};

/// Starting a GPU runtime takes a while, so it is not tried on a machine without the driver.
bool has_driver(std::string_view backend) {
  const auto exists = [](const char* path) { return access(path, F_OK) == 0; };
  return backend == "host" || exists(backend == "hip" ? "/dev/kfd" : "/dev/nvidiactl") ||
         exists("/dev/dxg");
}

std::string visibility_variables() {
  std::string text;
  for (const char* name : {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES",
                           "GPU_DEVICE_ORDINAL"}) {
    if (const char* value = std::getenv(name)) text += fmt::format("; {}='{}'", name, value);
  }
  return text;
}

}  // namespace

std::span<const std::string_view> backend_names() { return kBackends; }

Path backend_program(const std::string& backend, std::string_view role) {
  const std::string name = fmt::format("ksweep-{}-{}", backend, role);
  const Path own = install_prefix() / "libexec/ksweep";
  const std::string folders = environment("KSWEEP_BACKEND_PATH") + ":" + own.string();
  for (const std::string_view folder : split(folders, ':')) {
    const Path program = Path(folder) / name;
    if (!folder.empty() && access(program.c_str(), X_OK) == 0) return program;
  }
  if (std::ranges::count(kBackends, backend) == 0 && backend != kCommandBackend)
    fail("unknown back end '{}'; there are hip, cuda, host", backend);
  fail("this ksweep was built without the {} back end: there is no {}", backend,
       (own / name).string());
}

std::string await_greeting(const std::function<Child&()>& start, const std::string& what) {
  Child* child = &start();
  int kills = 0;
  for (const double limit_s = unsuspended_s() + kGreetingLimitS; unsuspended_s() < limit_s;) {
    if (auto greeting = child->channel().receive_bytes(false)) return std::move(*greeting);
    child->output();
    if (child->channel().closed()) {
      const ExitStatus ending = child->end();
      if (ending.signal != SIGKILL || ++kills > kMaxKills)
        fail("{} {}: {}", what, ending.describe(), sanitize_output(child->output(), 1000));
      child = &start();
    }
    std::vector<pollfd> descriptors;
    child->watch(descriptors);
    wait_for(descriptors, 0.1);
  }
  fail("{} did not start within {}", what, format_duration(kGreetingLimitS));
}

std::unique_ptr<Child> start_compiler(const std::string& backend) {
  return std::make_unique<Child>(
      std::vector<std::string>{backend_program(backend, "compiler")},
      backend == kCommandBackend ? Child::Kind::tool_runner : Child::Kind::compiler);
}

std::unique_ptr<Child> start_executor(const std::string& backend, const std::string& arch) {
  return std::make_unique<Child>(
      std::vector<std::string>{backend_program(backend, "executor"), arch},
      backend == kCommandBackend ? Child::Kind::tool_runner : Child::Kind::plain);
}

DetectedBackend probe_backend(const std::string& backend, const std::string& arch) {
  DetectedBackend probe{backend};
  try {
    const auto start = [&]() -> Child& {
      return *(probe.executor = start_executor(backend, arch));
    };
    const auto greeting = wire::decode<FromExecutor>(await_greeting(start, "its executor"));
    if (const auto* fault = std::get_if<DeviceFault>(&greeting)) throw Error(fault->message);
    const auto& list = std::get<DeviceList>(greeting);
    probe.devices = list.devices;
    if (list.devices.empty()) {
      probe.why_none = (list.why_none.empty() ? "no device" : list.why_none) +
                       (backend == "host" ? "" : visibility_variables());
    }
  } catch (const Error& error) {
    probe.why_none = error.what();
  }
  if (probe.devices.empty() && probe.executor && (backend == "hip" || backend == "cuda") &&
      !has_driver(backend)) {
    probe.why_none =
        fmt::format("this machine has no {} GPU driver", backend == "hip" ? "AMD" : "NVIDIA");
  }
  return probe;
}

DetectedBackend choose_backend(const std::string& backend, const std::string& arch, bool build_only,
                               std::vector<std::string>& warnings) {
  const bool host_arch = arch.starts_with("wave");
  if (!arch.empty() && !host_arch && backend != "host") {
    if (!build_only)
      fail("--arch {} needs --build-only{}; a run takes its device's architecture", arch,
           arch.starts_with("gfx") ? ", or --backend host to emulate it" : "");
    const DeviceFacts facts = facts_of_architecture(arch);
    if (!backend.empty() && backend != facts.backend)
      fail("{} is a target of the {} back end, not of {}", arch, facts.backend, backend);
    return {facts.backend, {facts}};
  }
  if (host_arch && !backend.empty() && backend != "host")
    fail("{} is a target of the host back end, not of {}", arch, backend);
  if (backend.empty() && !host_arch) {
    for (const std::string_view gpu : {"hip", "cuda"}) {
      if (!has_driver(gpu)) continue;
      DetectedBackend probe = probe_backend(std::string(gpu), arch);
      if (!probe.devices.empty()) return probe;
      warnings.push_back(
          fmt::format("this machine has a driver for the {} back end, but that cannot be used: {}",
                      gpu, probe.why_none));
    }
  }
  const std::string name = backend.empty() ? "host" : backend;
  backend_program(name, "compiler");
  DetectedBackend probe = probe_backend(name, arch);
  if (probe.devices.empty()) {
    fail("the {} back end cannot be used on {}: {}{}", name, host_name(), probe.why_none,
         build_only && name != "host" ? "; name a target with --arch" : "");
  }
  return probe;
}

}  // namespace ksweep::worker
