#include "engine/local_worker.hpp"

#include "analysis/summary.hpp"
#include "common/manifest/data_files.hpp"
#include "common/process/event_loop.hpp"

namespace ksweep::engine {
namespace {

RunOptions options_for(const DeviceLibrary& library, RunOptions options) {
  options.backend = library.device.backend;
  options.arch = is_host(library.device) ? library.device.arch : "";
  options.cache = library.mode;
  return options;
}

std::vector<Prebuilt> binaries_of(const DeviceLibrary& library) {
  std::vector<Prebuilt> binaries;
  for (const auto& [family, spec, binary] : library.codes)
    binaries.push_back({family, spec, binary});
  return binaries;
}

}  // namespace

template <class Message>
Message LocalWorker::await() {
  std::optional<Message> found;
  EventLoop(&worker_).run_until([&] {
    for (worker_.step(); !found && !inbox_.empty(); inbox_.pop_front()) {
      FromWorker& message = inbox_.front();
      if (const auto* error = std::get_if<FatalError>(&message)) throw Error(error->message);
      if (const auto* lost = std::get_if<DeviceLost>(&message))
        fail("the device cannot be used: {}", lost->message);
      if (auto* wanted = std::get_if<Message>(&message)) found = std::move(*wanted);
    }
    return found.has_value();
  });
  return std::move(*found);
}

LocalWorker::LocalWorker(std::span<const Family> families, RunOptions options,
                         const DeviceFacts& wanted, std::vector<Prebuilt> prebuilt)
    : worker_([this](const FromWorker& message) { inbox_.push_back(message); }) {
  Setup setup{.families = {}, .options = std::move(options), .prebuilt = std::move(prebuilt)};
  setup.data_folder = data_folder_.path();
  for (const Family& family : families) {
    setup.families.push_back(family.files);
    save_data(family.files.data, data_folder_.path());
  }
  worker_.handle(std::move(setup));
  const auto hello = await<Hello>();
  const auto best = std::ranges::max_element(hello.devices, {}, [&](const DeviceFacts& device) {
    return std::pair(device.model() == wanted.model(), device.identity() == wanted.identity());
  });
  device_ = *best;
  for (const Family& family : families) defaults_.emplace_back(family, device_);
  worker_.handle(StartRun{{.device = static_cast<std::size_t>(best - hello.devices.begin()),
                           .compilers = std::ssize(hello.cores)}});
}

LocalWorker::LocalWorker(const DeviceLibrary& library, RunOptions options)
    : LocalWorker(library.families, options_for(library, std::move(options)), library.device,
                  binaries_of(library)) {
  if (device_.model() != library.device.model()) fail("this device is {}", device_.model());
}

Task LocalWorker::task_for(const Trial& trial, std::size_t family) {
  return {trial, defaults_[family].of(trial), NAN, family};
}

std::vector<Record> LocalWorker::run(const std::vector<Task>& tasks) {
  worker_.handle(Batch{tasks});
  std::vector<Record> records(tasks.size());
  for (std::size_t left = tasks.size(); left > 0; --left) {
    auto record = await<Record>();
    const auto task =
        std::ranges::find(tasks, record.trial.id, [](const Task& t) { return t.trial.id; });
    records.at(static_cast<std::size_t>(task - tasks.begin())) = std::move(record);
  }
  return records;
}

}  // namespace ksweep::engine
