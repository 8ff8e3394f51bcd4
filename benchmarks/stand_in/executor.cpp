// The executor of the stand-in back end. It runs nothing: each trial sleeps for STAND_IN_TRIAL_MS
// and passes.

#include <cstdio>
#include <thread>

#include "benchmarks/stand_in/stand_in.hpp"
#include "common/process/child.hpp"
#include "common/protocol/child_messages.hpp"

namespace ksweep {
namespace {

void serve() {
  Channel channel = connect_to_supervisor();
  const std::chrono::milliseconds pause(std::stoi(environment("STAND_IN_TRIAL_MS")));
  channel.send(FromExecutor(DeviceList{{stand_in_device()}, ""}));
  while (const auto message = channel.receive<ToExecutor>(true)) {
    const auto* trial = std::get_if<RunTrial>(&*message);
    if (trial == nullptr) {
      channel.send(FromExecutor(DeviceOpened{}));
      continue;
    }
    std::this_thread::sleep_for(pause);
    channel.send(FromExecutor(stand_in_outcome(trial->data_key + trial->binaries.at(0))));
  }
}

}  // namespace
}  // namespace ksweep

int main() try {
  ksweep::serve();
  return 0;
} catch (const std::exception& error) {
  static_cast<void>(std::fputs(error.what(), stderr));
  return 2;
}
