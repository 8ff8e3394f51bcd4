#include "engine/run_sweep.hpp"

#include "common/process/event_loop.hpp"
#include "common/process/stop_signals.hpp"
#include "rank_worker/implementations/command/supervisor/tools.hpp"
#include "rank_worker/supervisor/worker.hpp"

namespace ksweep::engine {
namespace {

using Port = Transport::Port;

/// MPI has no descriptor to sleep on, so it is polled: often after a message, less so when quiet.
constexpr double kShortestPollS = 0.0002, kLongestPollS = 0.004;
/// A flood of messages must not starve rank 0's own worker.
constexpr int kMessagesPerStep = 1000;

/// Returns the time at which the run starts. A signal that arrives while MPI starts is not lost.
double begin_run() {
  catch_stop_signals();
  return now_s();
}

}  // namespace

SweepRunner::SweepRunner(Ranks ranks, worker::Platform& platform)
    : started_s_(begin_run()), transport_(ranks), platform_(&platform) {}

void SweepRunner::send_to_worker(std::size_t rank, const ToWorker& message) {
  transport_.send(static_cast<int>(rank), Port::worker, wire::encode(message));
}

void SweepRunner::start(RunRequest request, const Path& output, std::string version,
                        std::string command) {
  for (Sweep& sweep : request.sweeps) worker::enable_listing(sweep);
  orchestrator_ = std::make_unique<orchestrator::Orchestrator>(
      std::move(request.sweeps),
      orchestrator::Orchestrator::Invocation{
          std::move(version), std::move(command), output, started_s_,
          static_cast<std::size_t>(transport_.size()), std::move(request.forget)},
      std::bind_front(&SweepRunner::send_to_worker, this));
}

void SweepRunner::restart_clock() { started_s_ = now_s(); }

void SweepRunner::cancel() {
  for (std::size_t rank = 1; std::cmp_less(rank, transport_.size()); ++rank)
    send_to_worker(rank, Finish{});
  // A later run must not find their answers.
  for (int rank = 1; rank < transport_.size(); ++rank) await(Port::orchestrator);
}

std::string SweepRunner::await(Port port) {
  std::vector<pollfd> none;
  for (;; wait_for(none, kLongestPollS)) {
    if (transport_.orphaned()) fail("the launcher has died");
    if (auto message = transport_.receive(port)) return std::move(message->bytes);
    platform_->tidy();
  }
}

int SweepRunner::broadcast(int value) {
  // No `ToWorker` message starts with this, and some of those may have come after a run's end.
  constexpr char kMark = '\xff';
  orchestrator_.reset();
  for (int rank = 0; is_rank0() && rank < transport_.size(); ++rank)
    transport_.send(rank, Port::worker, kMark + wire::encode(value));
  std::string bytes;
  while (!bytes.starts_with(kMark)) bytes = await(Port::worker);
  started_s_ = now_s();
  return wire::decode<int>(bytes.substr(1));
}

void SweepRunner::run() {
  const auto send_to_rank0 = [&](const FromWorker& message) {
    transport_.send(0, Port::orchestrator, wire::encode(message));
  };
  worker::Worker worker(send_to_rank0, *platform_);
  bool signalled = false;
  double poll_s = kShortestPollS;
  EventLoop loop(&worker);
  loop.run_until([&] {
    if (transport_.orphaned()) fail("the launcher has died");
    if (stop_signal() != 0 && !std::exchange(signalled, true))
      send_to_rank0(Signalled{stop_signal()});
    int messages = 0;
    // After its worker's end, another rank leaves what follows to `broadcast`.
    for (; is_rank0() || !worker.finished(); ++messages) {
      const auto message = transport_.receive(Port::worker);
      if (!message) break;
      worker.handle(wire::decode<ToWorker>(message->bytes));
    }
    platform_->tidy();
    worker.step();
    for (; orchestrator_ && messages < kMessagesPerStep; ++messages) {
      const auto message = transport_.receive(Port::orchestrator);
      if (!message) break;
      orchestrator_->handle(static_cast<std::size_t>(message->from),
                            wire::decode<FromWorker>(message->bytes));
    }
    if (orchestrator_) orchestrator_->step();
    poll_s = messages > 0 ? kShortestPollS : std::min(2 * poll_s, kLongestPollS);
    const bool busy = transport_.has_message() || messages >= kMessagesPerStep;
    loop.set_longest_sleep(busy ? 0 : transport_.size() > 1 ? poll_s : EventLoop::kTickS);
    return orchestrator_ ? orchestrator_->done() : worker.finished();
  });
}

void SweepRunner::abort(int exit_status) {
  orchestrator_.reset();
  transport_.abort(exit_status);
}

}  // namespace ksweep::engine
