// The `main` of every back end's executor: the one process of a rank that touches the device.

#include <cstdio>
#include <cstdlib>

#include "common/process/child.hpp"
#include "rank_worker/measure/bench.hpp"

namespace ksweep {
namespace {

/// Nothing is worth cleaning up, and a GPU runtime's exit handlers are slow, or hang after a fault.
[[noreturn]] void leave(int status) {
  static_cast<void>(std::fflush(nullptr));
  std::_Exit(status);
}

template <class Message>
Message await(Channel& channel) {
  auto message = channel.receive<ToExecutor>(true);
  if (!message) leave(0);
  return std::get<Message>(std::move(*message));
}

[[noreturn]] void serve(Channel& channel, const std::string& arch) {
  const auto say = [&](const FromExecutor& message) { channel.send(message); };
  const auto fetch = [&](BinaryKey key) {
    say(NeedBinary{key});
    return await<Binary>(channel);
  };
  // These outlive the handler, so that no destructor calls a device that has faulted.
  std::unique_ptr<Device> device;
  std::optional<Bench> bench;
  try {
    const DeviceList list = list_devices(arch);
    say(list);
    const auto open = await<Open>(channel);
    if (open.device >= list.devices.size()) fail("the device has gone: {}", list.why_none);
    device = open_device(open.device, list.devices[open.device]);
    bench.emplace(*device, list.devices[open.device], open.support, fetch, say);
    say(Opened{});
    while (true) say(bench->run(await<Execute>(channel)));
  } catch (const std::exception& error) {
    static_cast<void>(std::fflush(nullptr));
    say(Fault{error.what()});
    leave(1);
  }
}

}  // namespace
}  // namespace ksweep

int main(int argc, char** argv) try {
  // What a kernel prints before it crashes belongs in the message.
  static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
  ksweep::Channel channel = ksweep::connect_to_supervisor();
  ksweep::serve(channel, argc > 1 ? argv[1] : "");
} catch (const std::exception& error) {
  static_cast<void>(std::fputs(error.what(), stderr));
  return 2;
}
