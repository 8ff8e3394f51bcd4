// `serve`, through which the Python package runs one sweep after another. Starting a GPU's runtime
// and the compilers takes longer than a small sweep, so they stay for the next one. A process can
// also join an MPI job only once.
//
// Each request is a line of JSON on standard input, with a `folder` to work in and the `words` of
// a `run` or `tune` command. Standard error gets the event `ready` at the start, and the event
// `exit` after each request.

#include <unistd.h>

#include <iostream>

#include "cli/commands.hpp"
#include "cli/run.hpp"
#include "common/process/stop_signals.hpp"
#include "rank_worker/supervisor/reusing_platform.hpp"

namespace ksweep::cli {
namespace {

void print_event(const Json& event) { try_print(stderr, json_text(event, -1) + "\n"); }

/// Gives nothing for an empty line or the end of the input, and after a signal to stop.
std::optional<Json> await_request(worker::Platform& platform) {
  constexpr double kTickS = 0.1;
  std::vector<pollfd> input{{STDIN_FILENO, POLLIN, 0}};
  for (; stop_signal() == 0 && input.front().revents == 0; platform.tidy()) wait_for(input, kTickS);
  std::string line;
  if (stop_signal() != 0 || !std::getline(std::cin, line) || line.empty()) return std::nullopt;
  return parse_json(line, "the request");
}

Arguments arguments_of(const Json& request) {
  const std::vector<std::string> words = request.at("words");
  return parse_command(words.at(0) == "tune" ? tune_command() : run_command(), words);
}

int serve(const Arguments& arguments) {
  const auto parent = static_cast<pid_t>(arguments.count("parent", 0, 1));
  worker::ReusingPlatform platform;
  engine::SweepRunner runner({gpus_wanted(arguments), arguments.has("alone")}, platform);
  // Under MPI, each rank has a caller of its own.
  const bool has_caller = runner.is_rank0() || runner.transport().uses_mpi();
  const TemporaryFolder folder;
  if (has_caller) {
    stop_without_parent(parent);
    print_event({{"event", "ready"},
                 {"folder", std::filesystem::absolute(folder.path())},
                 {"rank", runner.transport().rank()},
                 {"in_job", runner.transport().uses_mpi()}});
  }
  while (true) {
    const std::optional<Json> request = has_caller ? await_request(platform) : std::nullopt;
    if (runner.broadcast(request ? 1 : 0) == 0) return kExitDone;
    if (request && request->at("folder") != std::filesystem::current_path().string()) {
      std::filesystem::current_path(request->at("folder").get<std::string>());
      platform.end_all();
    }
    const int status =
        runner.broadcast(run_sweeps(runner, [&] { return arguments_of(request.value()); }));
    if (has_caller) print_event({{"event", "exit"}, {"status", status}});
  }
}

}  // namespace

Command serve_command() {
  return {"serve",
          "",
          "Run the sweeps that the Python package asks for.",
          {kGpusOption,
           run_option("backend"),
           {"alone", "", "do not join the job of a launcher such as mpirun"},
           {"parent", "PID", "stop when this parent process has ended"}},
          serve};
}

}  // namespace ksweep::cli
