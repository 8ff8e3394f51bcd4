// `run` and `tune`, the commands that run sweeps.

#include "cli/run.hpp"

#include "analysis/known_failures.hpp"
#include "analysis/summary.hpp"
#include "cli/commands.hpp"
#include "cli/output_guard.hpp"
#include "cli/record.hpp"
#include "engine/load_sweep.hpp"
#include "engine/run_summary.hpp"
#include "rank_worker/supervisor/backend.hpp"

namespace ksweep::cli {
namespace {

constexpr std::size_t kEntriesShown = 30;

/// Prints how the run ended, and returns the exit status.
int print_run(const orchestrator::Orchestrator& run, const Path& output) {
  using End = orchestrator::Orchestrator::End;
  if (run.end() == End::error) return kExitBadInput;
  const Results& results = run.results();
  const RunOptions& options = run.options();
  if (!results.runs().empty()) {
    if (!options.junit.empty())
      OutputGuard().write(options.junit, junit_kind(), junit_xml(results, output));
    try_print(stdout, engine::run_summary_text(results, output, kEntriesShown, false));
    if (options.shrink && run.end() == End::complete)
      print_smallest_cases(results, output, options);
    try_print(stdout, totals_line(results));
  }
  static_cast<void>(std::fflush(stdout));
  if (run.end() == End::stopped) return kExitWorkRemains;
  KnownFailures known(results);
  for (const KnownFailures::Finding& finding : known.findings()) {
    if (finding.is_gone)
      print_note(
          fmt::format("the known failure at {} is {}", finding.known->origin, finding.describe()));
  }
  const std::string why = engine::why_run_failed(results);
  if (why.empty()) return kExitDone;
  print_note(why);
  return nothing_was_checked(results) ? kExitBadInput : kExitFailed;
}

RunRequest load_run(const Arguments& arguments) {
  return {{load_sweep(arguments.operands.front(), arguments.except({"output", "gpus"}))}};
}

RunRequest load_tune(const Arguments& arguments) {
  std::vector<std::string> logs = arguments.operands;
  for (const std::string& log : arguments.values("problems")) logs.push_back(log);
  if (logs.empty())
    fail("name a log or an application; usage: ksweep tune [LOG...] -o OUT.h5 [-- COMMAND...]");
  RunRequest request{load_tuning(logs, arguments.except({"output", "gpus", "problems", "redo",
                                                         "no-baselines", "record-for"}))};
  if (arguments.has("no-baselines"))
    std::erase_if(request.sweeps, [](const Sweep& sweep) { return sweep.baseline; });
  if (arguments.has("redo")) redo_problems(arguments.values("redo"), request);
  return request;
}

int run_alone_or_in_job(const Arguments& arguments) {
  engine::SweepRunner runner({gpus_wanted(arguments)}, worker::Platform::real());
  return run_sweeps(runner, [&] { return arguments; });
}

std::vector<Option> sweep_options() {
  std::vector<Option> options{
      {"output,o", "OUT.h5", "the result file; if it exists, the sweep resumes"}, kGpusOption};
  for (const RunOption& option : run_options()) options.push_back(run_option(option.name));
  return options;
}

}  // namespace

int gpus_wanted(const Arguments& arguments) {
  constexpr std::size_t kMost = 1024;
  if (arguments.value("gpus") != "all")
    return static_cast<int>(std::min(arguments.count("gpus", 1, 1), kMost));
  std::vector<std::string> warnings;  // Each rank gives them again.
  const std::string backend = arguments.value("backend").value_or("");
  return static_cast<int>(worker::choose_backend(backend, "", false, warnings).devices.size());
}

int run_sweeps(engine::SweepRunner& runner, const std::function<Arguments()>& parse) {
  Path output;
  try {
    if (runner.is_rank0()) {
      Arguments arguments = parse();
      output = arguments.value("output").value_or("");
      if (output.empty()) fail("name the result file with -o OUT.h5");
      if (!arguments.application.empty()) {
        const std::optional<Path> calls = recorded_calls(arguments, output);
        if (!calls) {
          print_note("stopping on a signal; the same command records again");
          runner.cancel();
          return kExitWorkRemains;
        }
        arguments.operands.push_back(*calls);
        runner.restart_clock();
      } else if (arguments.has("record-for")) {
        fail("--record-for needs an application; name it after --");
      }
      OutputGuard guard;
      RunRequest request = arguments.command == "tune" ? load_tune(arguments) : load_run(arguments);
      guard.check_result_file(output);
      if (const std::string& junit = request.sweeps.front().options.junit; !junit.empty())
        guard.check(junit, junit_kind());
      runner.start(std::move(request), output, version(), arguments.whole_command);
    }
  } catch (const std::exception& error) {
    print_error(error.what());
    runner.cancel();
    return kExitBadInput;
  }
  int status = kExitBadInput;
  try {
    runner.run();
    if (!runner.is_rank0()) return kExitDone;
    status = print_run(runner.orchestrator(), output);
    if (runner.orchestrator().all_left()) return status;
    print_note("some ranks do not answer, so the job is ended by force");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  runner.abort(status);
}

Command run_command() {
  return {"run", "FILE -o OUT.h5",
          "Start or resume a sweep. FILE is a sweep, a manifest, a T1 file or a built-in family.",
          sweep_options(), run_alone_or_in_job};
}

Command tune_command() {
  std::vector<Option> options = sweep_options();
  std::erase_if(options, [](const Option& option) {
    return option.name == "per-binary" || option.name == "known";
  });
  for (Option& option : options) {
    if (option.name == "strategy") option.help = names_of(kStrategies) + " (default: model)";
    if (option.name == "samples") option.help = "the most timings of a trial (default: 18)";
    if (option.name == "trials")
      option.help = "the trials of each problem (default: 100, or no limit with --time)";
  }
  options.push_back({"family", "DIR",
                     "also tune this implementation of gemm, conv or attention; may be repeated",
                     true});
  options.push_back({"record-for", "TIME", "end the application after this long, such as 30s"});
  options.push_back({"no-baselines", "", "leave the vendors' libraries out"});
  options.push_back({"redo", "VALUES",
                     "drop the trials of the problems with these values, such as 'm=64 n=128' or "
                     "'all', and tune only those; may be repeated",
                     true});
  return {"tune", "[LOG...] -o OUT.h5 [-- COMMAND...]",
          "Tune the calls of an application, or the problems of logs or lists.", options,
          run_alone_or_in_job};
}

}  // namespace ksweep::cli
