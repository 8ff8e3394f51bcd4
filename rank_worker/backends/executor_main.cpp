// The `main` of every back end's executor: the one process of a rank that touches the device.

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "common/process/child.hpp"
#include "rank_worker/executor/shared_gpu_lock.hpp"
#include "rank_worker/executor/trial_runner.hpp"

namespace ksweep::worker {
namespace {

/// Skips the exit handlers, which in a GPU runtime are slow and may hang after a fault.
[[noreturn]] void exit_now(int status) {
  static_cast<void>(std::fflush(nullptr));
  std::_Exit(status);
}

template <class Message>
Message await(Channel& channel) {
  auto message = channel.receive<ToExecutor>(true);
  if (!message) exit_now(0);
  return std::get<Message>(std::move(*message));
}

class Executor {
 public:
  explicit Executor(Channel& channel) : channel_(&channel) {}

  [[noreturn]] void serve(const std::string& arch) {
    try {
      const DeviceList list = list_devices(arch);
      send(list);
      const auto request = await<OpenDevice>(*channel_);
      gpu_lock_ = std::make_unique<SharedGpuLock>(
          request, [this](const WaitingForGpuLock& waiting) { send(waiting); });
      open(request, list);
      while (true) run(await<RunTrial>(*channel_));
    } catch (const std::exception& error) {
      send_and_exit(DeviceFault{error.what()});
    }
  }

 private:
  void send(const FromExecutor& message) { channel_->send(message); }

  [[noreturn]] void send_and_exit(const FromExecutor& message) {
    static_cast<void>(std::fflush(nullptr));
    send(message);
    exit_now(1);
  }

  /// Unlocks a shared GPU while it waits, so that a stalled rank cannot keep it from the others.
  Binary fetch(BinaryKey key) {
    gpu_lock_->unlock();
    send(NeedBinary{key});
    auto binary = await<Binary>(*channel_);
    gpu_lock_->lock();
    return binary;
  }

  void open(const OpenDevice& request, const DeviceList& list) {
    const auto found = std::ranges::find(list.devices, request.device, &DeviceFacts::identity);
    if (found == list.devices.end())
      fail("it is no longer listed{}{}", list.why_none.empty() ? "" : ": ", list.why_none);
    DeviceFacts facts = *found;
    facts.memory_bytes /= request.sharers;
    gpu_lock_->lock();
    device_ = open_device(static_cast<std::size_t>(found - list.devices.begin()), facts);
    runner_ = std::make_unique<TrialRunner>(
        *device_, facts, request.check_kernels, [this](BinaryKey key) { return fetch(key); },
        [this](const PhaseStarted& phase) { send(phase); });
    if (!runner_->passes_self_test())
      send_and_exit(DeviceFault{"it fails the known-answer check", true});
    gpu_lock_->unlock();
    send(DeviceOpened{});
  }

  void run(const RunTrial& trial) {
    gpu_lock_->lock();
    const Outcome outcome = runner_->run(trial);
    if (outcome.status == Status::wrong && !runner_->passes_self_test())
      send_and_exit(SelfTestFailed{outcome});
    gpu_lock_->unlock();
    send(outcome);
  }

  // These outlive the `catch` in `serve`, so that no destructor calls a device that has faulted.
  Channel* channel_;
  std::unique_ptr<SharedGpuLock> gpu_lock_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<TrialRunner> runner_;
};

}  // namespace
}  // namespace ksweep::worker

int main(int argc, char** argv) try {
  // What a kernel prints before it crashes belongs in the message.
  static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
  ksweep::Channel channel = ksweep::connect_to_supervisor();
  ksweep::worker::Executor(channel).serve(argc > 1 ? argv[1] : "");
} catch (const std::exception& error) {
  static_cast<void>(std::fputs(error.what(), stderr));
  return 2;
}
