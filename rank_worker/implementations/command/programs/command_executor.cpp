// The executor of command families: it runs their run steps, which see only the rank's GPU.

#include <cstdio>

#include "common/process/child.hpp"
#include "rank_worker/executor/shared_gpu_lock.hpp"
#include "rank_worker/implementations/command/run_script.hpp"

namespace ksweep::worker::command {
namespace {

void serve(Channel& channel) {
  Runner runner;
  const auto send = [&](const FromExecutor& message) { channel.send(message); };
  const auto first = channel.receive<ToExecutor>(true);
  if (!first) return;
  const OpenDevice& open = std::get<OpenDevice>(*first);
  SharedGpuLock gpu_lock(open, send);
  send(DeviceOpened{});
  BinaryKey build = 0;
  std::vector<NamedText> outputs;
  while (auto message = channel.receive<ToExecutor>(true)) {
    const auto& trial = std::get<RunTrial>(*message);
    if (!trial.binaries.empty() && trial.binaries.back() != build) {
      build = trial.binaries.back();
      send(NeedBinary{build});
      const auto answer = channel.receive<ToExecutor>(true);
      if (!answer) return;
      outputs = wire::decode<std::vector<NamedText>>(std::get<Binary>(*answer).code);
    }
    auto request = wire::decode<ScriptRequest>(trial.payload);
    request.files.insert(request.files.end(), outputs.begin(), outputs.end());
    std::vector<std::string> variables = open.variables;
    variables.push_back("KSWEEP_SEED=" + std::to_string(trial.seed));
    gpu_lock.lock();
    send(PhaseStarted{Phase::kernel});
    const Outcome outcome = run_script(runner, request, variables).outcome;
    gpu_lock.unlock();
    send(outcome);
  }
}

}  // namespace
}  // namespace ksweep::worker::command

int main() {
  using namespace ksweep;
  Channel channel;
  try {
    channel = connect_to_supervisor();
    worker::command::serve(channel);
  } catch (const std::exception& error) {
    // Such as a full disk, which is not the trial's fault.
    static_cast<void>(std::fputs(error.what(), stderr));
    channel.send(FromExecutor(DeviceFault{error.what(), true}));
    return 2;
  }
  return 0;
}
