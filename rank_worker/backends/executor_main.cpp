// The `main` of every back end's executor: the one process of a rank that touches the device.

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "rank_worker/executor/trial_runner.hpp"
#include "rank_worker/executor/worker_link.hpp"

namespace ksweep::worker {
namespace {

/// Skips the exit handlers, which in a GPU runtime are slow and may hang after a fault.
[[noreturn]] void send_and_exit(WorkerLink& link, const FromExecutor& message) {
  static_cast<void>(std::fflush(nullptr));
  link.send(message);
  std::_Exit(1);
}

[[noreturn]] void serve(const std::string& arch) {
  WorkerLink link;
  // These outlive the `catch`, so that no destructor calls a device that has faulted.
  std::unique_ptr<Device> device;
  std::optional<TrialRunner> runner;
  try {
    const DeviceList list = list_devices(arch);
    link.send(list);
    const OpenDevice request = link.await_device();
    const auto found = std::ranges::find(list.devices, request.device, &DeviceFacts::identity);
    if (found == list.devices.end())
      fail("it is no longer listed{}{}", list.why_none.empty() ? "" : ": ", list.why_none);
    DeviceFacts facts = *found;
    facts.memory_bytes /= request.sharers;
    link.lock_gpu();
    device = open_device(static_cast<std::size_t>(found - list.devices.begin()), facts);
    runner.emplace(*device, facts, request.check_kernels,
                   std::bind_front(&WorkerLink::fetch, &link),
                   std::bind_front(&WorkerLink::send, &link));
    if (!runner->passes_self_test())
      send_and_exit(link, DeviceFault{"it fails the known-answer check", true});
    link.unlock_gpu();
    link.send(DeviceOpened{});
    while (true) {
      const auto trial = link.await<RunTrial>();
      link.lock_gpu();
      const Outcome outcome = runner->run(trial);
      if (outcome.status == Status::wrong && !runner->passes_self_test())
        send_and_exit(link, SelfTestFailed{outcome});
      link.unlock_gpu();
      link.send(outcome);
    }
  } catch (const UnusableSetup& error) {
    send_and_exit(link, CannotContinue{error.what()});
  } catch (const std::exception& error) {
    send_and_exit(link, DeviceFault{error.what()});
  }
}

}  // namespace
}  // namespace ksweep::worker

int main(int argc, char** argv) try {
  // What a kernel prints before it crashes belongs in the message.
  static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
  ksweep::worker::serve(argc > 1 ? argv[1] : "");
} catch (const std::exception& error) {
  static_cast<void>(std::fputs(error.what(), stderr));
  return 2;
}
