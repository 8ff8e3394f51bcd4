#include "cli/job.hpp"

#include <algorithm>
#include <cstdio>

#include "analysis/junit.hpp"
#include "analysis/summary.hpp"
#include "cli/outcome.hpp"
#include "cli/output_guard.hpp"
#include "cli/shrink.hpp"
#include "common/process/child.hpp"
#include "common/process/stop_signals.hpp"
#include "common/support/clock.hpp"
#include "engine/transport/transport.hpp"
#include "orchestrator/orchestrator.hpp"
#include "rank_worker/supervisor/worker.hpp"

namespace ksweep::cli {
namespace {

using Port = Transport::Port;

constexpr std::size_t kEntriesShown = 30;
/// MPI has no descriptor to sleep on, so it is polled: often after a message, less so when quiet.
constexpr double kShortestPollS = 0.0002;
constexpr double kLongestPollS = 0.004;
constexpr double kTickS = 0.02;
constexpr int kMessagesPerStep = 1000;

/// One loop for the worker and, on rank 0, the orchestrator.
void drive(Transport& transport, orchestrator::Orchestrator* orchestrator) {
  const auto tell = [&](const FromWorker& message) {
    transport.send(0, Port::orchestrator, wire::encode(message));
  };
  worker::Worker worker(tell);
  bool signalled = false;
  double poll_s = kShortestPollS;
  while (true) {
    if (transport.orphaned()) fail("the launcher has died");
    int messages = 0;
    if (stop_signal() != 0 && !std::exchange(signalled, true)) tell(Signalled{stop_signal()});
    for (; const auto message = transport.receive(Port::worker); ++messages)
      worker.handle(wire::decode<ToWorker>(message->bytes));
    worker.step();
    if (orchestrator != nullptr) {
      for (; messages < kMessagesPerStep; ++messages) {
        const auto message = transport.receive(Port::orchestrator);
        if (!message) break;
        orchestrator->handle(static_cast<std::size_t>(message->from),
                             wire::decode<FromWorker>(message->bytes));
      }
      orchestrator->step();
    }
    if (orchestrator == nullptr ? worker.finished() : orchestrator->done()) return;
    poll_s = messages > 0 ? kShortestPollS : std::min(2 * poll_s, kLongestPollS);
    if (transport.has_message() || messages >= kMessagesPerStep) continue;
    std::vector<pollfd> descriptors;
    worker.watch(descriptors);
    wait_for(descriptors, transport.size() > 1 ? poll_s : kTickS);
  }
}

int report(const orchestrator::Orchestrator& orchestrator, const Path& output) {
  if (orchestrator.end() == orchestrator::Orchestrator::End::error) return kExitBadInput;
  const Results& results = orchestrator.results();
  const RunOptions& options = orchestrator.options();
  if (!results.runs().empty()) {
    if (!options.junit.empty())
      OutputGuard().write(options.junit, junit_kind(), junit_xml(results, output));
    static_cast<void>(
        std::fputs(outcome_text(results, output, kEntriesShown, false).c_str(), stdout));
    if (options.shrink && orchestrator.end() == orchestrator::Orchestrator::End::complete)
      shrink_groups(results, output, options);
    static_cast<void>(std::fputs(tally_text(results).c_str(), stdout));
  }
  static_cast<void>(std::fflush(stdout));
  if (orchestrator.end() == orchestrator::Orchestrator::End::stopped) return kExitWorkRemains;
  const std::string why = why_run_failed(results);
  if (why.empty()) return kExitDone;
  static_cast<void>(std::fputs(("ksweep: " + why + "\n").c_str(), stderr));
  return nothing_was_checked(results) ? kExitBadInput : kExitFailed;
}

/// Only rank 0 reads the user's files, and only its exit status can be other than 0.
int lead(const Arguments& arguments, const LoadJob& load, Transport& transport, double started_s) {
  const auto send = [&](std::size_t rank, const ToWorker& message) {
    transport.send(static_cast<int>(rank), Port::worker, wire::encode(message));
  };
  const auto ranks = static_cast<std::size_t>(transport.size());
  const Path output = arguments.value("output").value_or("");
  std::unique_ptr<orchestrator::Orchestrator> orchestrator;
  try {
    if (output.empty()) fail("name the result file with -o OUT.h5");
    std::vector<NamedText> options = arguments.options;
    std::erase_if(options, [](const NamedText& option) { return option.name == "output"; });
    OutputGuard guard;
    JobInput input = load(options);
    guard.check_result_file(output);
    if (const std::string& junit = input.sweeps.front().options.junit; !junit.empty())
      guard.check(junit, junit_kind());
    orchestrator = std::make_unique<orchestrator::Orchestrator>(
        std::move(input.sweeps),
        orchestrator::Orchestrator::Invocation{version(), arguments.whole_command, output,
                                               started_s, ranks, std::move(input.forget)},
        send);
  } catch (const std::exception& error) {
    print_error(error.what());
    for (std::size_t rank = 1; rank < ranks; ++rank) send(rank, Finish{});
    return kExitBadInput;
  }
  drive(transport, orchestrator.get());
  const int status = report(*orchestrator, output);
  if (!orchestrator->all_left()) {
    static_cast<void>(
        std::fputs("ksweep: some ranks do not answer, so the job is ended by force\n", stderr));
    orchestrator.reset();
    transport.abort(status);
  }
  return status;
}

}  // namespace

int run_job(const Arguments& arguments, const LoadJob& load) {
  const double started_s = now_s();
  catch_stop_signals();
  Transport transport;
  try {
    if (transport.rank() == 0) return lead(arguments, load, transport, started_s);
    drive(transport, nullptr);
    return kExitDone;
  } catch (const std::exception& error) {
    print_error(error.what());
    transport.abort(kExitBadInput);
  }
}

std::vector<Option> job_options(std::initializer_list<std::string_view> left_out) {
  std::vector<Option> options{
      {"output,o", "OUT.h5", "the result file; if it exists, the sweep resumes"}};
  for (const RunOption& option : run_options()) {
    if (std::ranges::count(left_out, option.name) == 0) options.push_back(option_of(option.name));
  }
  return options;
}

}  // namespace ksweep::cli
