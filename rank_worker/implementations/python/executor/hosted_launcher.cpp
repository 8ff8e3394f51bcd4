// Calls Python code in the process that hosts the executor: callables, and on the host back end
// Triton's interpreter.

#include "rank_worker/implementations/python/executor/hosted_launcher.hpp"

#include "rank_worker/implementations/kinds.hpp"
#include "rank_worker/implementations/python/launch_json.hpp"

namespace ksweep::worker {
namespace {

Json describe_views(const std::vector<Buffer>& buffers, std::span<void* const> addresses) {
  Json views = Json::array();
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Buffer& buffer = buffers[i];
    Json& view =
        views.emplace_back(Json{{"name", buffer.name},
                                {"address", reinterpret_cast<std::uintptr_t>(addresses[i])},
                                {"type", type_info(buffer.type).name},
                                {"complex", buffer.complex},
                                {"output", buffer.is_output()},
                                {"bytes", buffer.span() * type_info(buffer.type).bytes}});
    for (const auto& [size, stride] : buffer.axes) {
      view["shape"].push_back(size);
      view["strides"].push_back(stride);
    }
  }
  return views;
}

class HostedLauncher final : public Launcher {
 public:
  explicit HostedLauncher(Device& device) : device_(&device) { device.keep_stream(); }

  [[nodiscard]] bool handles(const Launch& launch) const override {
    return launch.library == kCallable || launch.library == kTriton;
  }

  /// Importing may take seconds, which must not count against an execution.
  void prepare(const Launch& launch, const RunTrial& /*trial*/) override {
    if (!launch.entry.empty()) call(request("load", launch, {}));
  }

  void enqueue(const Launch& launch, const RunTrial& trial, std::span<void* const> addresses,
               Stream stream) override {
    const std::vector<Buffer>& buffers = program_of(launch, trial).buffers;
    Json wanted = request(launch.entry.empty() ? "store" : launch.library, launch, buffers);
    wanted["views"] = describe_views(buffers, addresses);
    wanted["stream"] = reinterpret_cast<std::uintptr_t>(stream);
    wanted["grid"] = launch.grid;
    wanted["timed"] = launch.timed && !is_init(launch, buffers);
    call(wanted);
  }

 private:
  static bool is_init(const Launch& launch, const std::vector<Buffer>& buffers) {
    return std::ranges::any_of(buffers, [&](const Buffer& buffer) {
      return buffer.init_kernel && &*buffer.init_kernel == &launch;
    });
  }

  static const Program& program_of(const Launch& launch, const RunTrial& trial) {
    const bool own =
        is_init(launch, trial.kernel.buffers) ||
        std::ranges::any_of(trial.kernel.launches, [&](const Launch& l) { return &l == &launch; });
    return own ? trial.kernel : trial.reference;
  }

  [[nodiscard]] Json request(const std::string& action, Launch launch,
                             const std::vector<Buffer>& buffers) const {
    if (buffers.empty()) launch.arguments.clear();
    Json wanted = describe_launch(launch, buffers);
    wanted["action"] = action;
    wanted["on_host"] = device_->is_cpu();
    return wanted;
  }

  static void call(const Json& wanted) {
    const Json answer = Json::parse(python_host()(json_text(wanted, -1).c_str()));
    const std::string status = answer.at("status");
    if (status == "done") return;
    const std::string message = answer.at("message");
    if (status == "invalid") throw UnsupportedLaunch(message);
    if (status == "unusable") throw UnusableSetup(message);
    throw FailedLaunch(message);
  }

  Device* device_;
};

}  // namespace

PythonHost& python_host() {
  static PythonHost only = nullptr;
  return only;
}

std::unique_ptr<Launcher> hosted_launcher(const Launcher::Context& context) {
  if (python_host() == nullptr) return nullptr;
  return std::make_unique<HostedLauncher>(*context.device);
}

}  // namespace ksweep::worker
