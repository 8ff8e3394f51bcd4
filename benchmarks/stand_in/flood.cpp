// A rank that joins a real job and reports each trial as passed as soon as it is dealt, so that its
// rate is the limit of rank 0. With `--paced` it asks for one trial every few milliseconds instead,
// so that its longest wait for a trial, which it prints, is the longest pause in rank 0's dealing.

#include <unistd.h>

#include <cstdio>

#include "benchmarks/stand_in/stand_in.hpp"
#include "common/protocol/rank_messages.hpp"
#include "common/support/clock.hpp"
#include "common/support/overloaded.hpp"
#include "common/support/wire.hpp"
#include "engine/transport/transport.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kTrialsAsked = 4096;  ///< The most that a real worker asks for.
constexpr useconds_t kPaceUs = 2000;
constexpr double kWarmUpS = 1;  ///< Waits do not count while rank 0 starts its own worker.

void serve(bool paced) {
  Transport transport;
  const auto tell = [&](const FromWorker& message) {
    transport.send(0, Transport::Port::orchestrator, wire::encode(message));
  };
  StartRun start;
  const double started_s = now_s();
  double run_began_s = 0;
  double asked_s = 0;
  double longest_wait_s = 0;
  const auto ask = [&] {
    if (paced) usleep(kPaceUs);
    asked_s = now_s();
    tell(WorkRequest{paced ? 1 : kTrialsAsked});
  };
  const auto on_batch = [&](const Batch& batch) {
    if (asked_s > run_began_s + kWarmUpS)
      longest_wait_s = std::max(longest_wait_s, now_s() - asked_s);
    ask();
    for (const Task& task : batch.tasks) {
      const Outcome outcome = stand_in_outcome(task.trial.id);
      tell(Record{.family = "gemm",
                  .trial = task.trial,
                  .outcome = outcome,
                  .time_us = outcome.samples_us.at(0),
                  .finished_s = now_s() - started_s,
                  .run = start.run,
                  .rank = start.rank});
    }
  };
  const auto on_retime = [&](const Retime& retime) {
    Retiming final{{}, 0, start.run, start.rank};
    for (const Task& task : retime.tasks)
      final.entries.push_back({task.trial.id, task.best_us, {}});
    tell(final);
  };
  for (bool finished = false; !finished;) {
    const auto message = transport.receive(Transport::Port::worker);
    if (!message) {
      usleep(200);
      continue;
    }
    std::visit(Overloaded{[&](const Setup&) {
                            tell(Hello{"flood", {0}, 1, {stand_in_device()}, "stand-in", {}});
                          },
                          [&](const StartRun& given) {
                            start = given;
                            run_began_s = now_s();
                            ask();
                          },
                          on_batch, on_retime, [&](const Recall&) { tell(RecalledTrials{}); },
                          [&](const Abandon&) { tell(Abandoned{}); },
                          [&](const Finish&) { finished = true; }},
               wire::decode<ToWorker>(message->bytes));
  }
  fmt::print(stderr, "the longest wait for trials was {:.4f} s\n", longest_wait_s);
  tell(Goodbye{});
}

}  // namespace
}  // namespace ksweep

int main(int argc, char** argv) try {
  ksweep::serve(argc > 1 && std::string_view(argv[1]) == "--paced");
  return 0;
} catch (const std::exception& error) {
  static_cast<void>(std::fputs(error.what(), stderr));
  return 2;
}
