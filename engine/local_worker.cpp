#include "engine/local_worker.hpp"

#include <algorithm>

#include "common/process/child.hpp"
#include "common/support/error.hpp"

namespace ksweep::cli {
namespace {

constexpr double kTickS = 0.02;

}  // namespace

template <class Message>
Message LocalWorker::await() {
  while (true) {
    for (worker_.step(); !inbox_.empty();) {
      FromWorker message = std::move(inbox_.front());
      inbox_.pop_front();
      if (const auto* trouble = std::get_if<FatalError>(&message)) throw Error(trouble->message);
      if (const auto* retired = std::get_if<DeviceLost>(&message))
        fail("the device cannot be used: {}", retired->message);
      if (auto* wanted = std::get_if<Message>(&message)) return std::move(*wanted);
    }
    std::vector<pollfd> descriptors;
    worker_.watch(descriptors);
    wait_for(descriptors, kTickS);
  }
}

LocalWorker::LocalWorker(Setup setup, const DeviceFacts& wanted)
    : worker_([this](const FromWorker& message) { inbox_.push_back(message); }) {
  worker_.handle(std::move(setup));
  const auto hello = await<Hello>();
  const auto best = std::ranges::max_element(hello.devices, {}, [&](const DeviceFacts& device) {
    return std::pair(device.model() == wanted.model(), device.identity() == wanted.identity());
  });
  device_ = *best;
  worker_.handle(StartRun{{.device = static_cast<std::size_t>(best - hello.devices.begin()),
                           .compilers = std::ssize(hello.cores)}});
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

}  // namespace ksweep::cli
