// The executor of command families: it runs their run steps, which see only the rank's GPU.

#include <cstdio>

#include "common/process/child.hpp"
#include "rank_worker/executor/shared_gpu_lock.hpp"
#include "rank_worker/implementations/command/run_script.hpp"

namespace ksweep::worker::command {
namespace {

void serve(Channel& channel) {
  Runner runner;
  const auto say = [&](const FromExecutor& message) { channel.send(message); };
  const auto first = channel.receive<ToExecutor>(true);
  if (!first) return;
  const OpenDevice& open = std::get<OpenDevice>(*first);
  SharedGpuLock turns(open, say);
  say(DeviceOpened{});
  BinaryKey build = 0;
  std::vector<NamedText> outputs;
  while (auto message = channel.receive<ToExecutor>(true)) {
    auto& job = std::get<RunTrial>(*message);
    if (!job.binaries.empty() && job.binaries.back() != build) {
      build = job.binaries.back();
      say(NeedBinary{build});
      const auto answer = channel.receive<ToExecutor>(true);
      if (!answer) return;
      outputs = wire::decode<std::vector<NamedText>>(std::get<Binary>(*answer).code);
    }
    job.script.files.insert(job.script.files.end(), outputs.begin(), outputs.end());
    std::vector<std::string> variables = open.variables;
    variables.push_back("KSWEEP_SEED=" + std::to_string(job.seed));
    turns.take();
    say(PhaseStarted{PhaseStarted::Phase::kernel});
    const Outcome outcome = perform(runner, job.script, variables).outcome;
    turns.give_up();
    say(outcome);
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
