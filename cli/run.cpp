// `run` and `tune`, the commands that run sweeps.

#include "analysis/summary.hpp"
#include "cli/commands.hpp"
#include "cli/output_guard.hpp"
#include "engine/load_sweep.hpp"
#include "engine/run_summary.hpp"
#include "engine/run_sweep.hpp"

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
  const std::string why = engine::why_run_failed(results);
  if (why.empty()) return kExitDone;
  print_note(why);
  return nothing_was_checked(results) ? kExitBadInput : kExitFailed;
}

RunRequest load_run(const Arguments& arguments) {
  return {{load_sweep(arguments.operands.front(), arguments.except({"output"}))}};
}

RunRequest load_tune(const Arguments& arguments) {
  std::vector<std::string> logs = arguments.operands;
  for (const std::string& log : arguments.values("problems")) logs.push_back(log);
  if (logs.empty()) fail("name a log; usage: ksweep tune LOG... -o OUT.h5");
  RunRequest request{
      load_tuning(logs, arguments.except({"output", "problems", "redo", "no-baselines"}))};
  if (arguments.has("no-baselines"))
    std::erase_if(request.sweeps, [](const Sweep& sweep) { return sweep.baseline; });
  if (arguments.has("redo")) redo_problems(arguments.values("redo"), request);
  return request;
}

/// Runs this rank's part of the sweeps. Only rank 0 reads the user's files and prints the results.
int run_sweeps(const Arguments& arguments, RunRequest (*load)(const Arguments&)) {
  const Path output = arguments.value("output").value_or("");
  engine::SweepRunner runner;
  try {
    if (runner.is_rank0()) {
      if (output.empty()) fail("name the result file with -o OUT.h5");
      OutputGuard guard;
      RunRequest request = load(arguments);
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

std::vector<Option> sweep_options() {
  std::vector<Option> options{
      {"output,o", "OUT.h5", "the result file; if it exists, the sweep resumes"}};
  for (const RunOption& option : run_options()) options.push_back(run_option(option.name));
  return options;
}

}  // namespace

Command run_command() {
  return {"run", "FILE -o OUT.h5",
          "Start or resume a sweep. FILE is a sweep, a manifest, a T1 file or a built-in family.",
          sweep_options(),
          [](const Arguments& arguments) { return run_sweeps(arguments, load_run); }};
}

Command tune_command() {
  std::vector<Option> options = sweep_options();
  std::erase_if(options, [](const Option& option) { return option.name == "per-binary"; });
  for (Option& option : options) {
    if (option.name == "strategy") option.help = names_of(kStrategies) + " (default: model)";
    if (option.name == "samples") option.help = "the most timings of a trial (default: 18)";
    if (option.name == "trials")
      option.help = "the trials of each problem (default: 100, or no limit with --time)";
  }
  options.push_back({"family", "DIR",
                     "also tune this implementation of gemm, conv or attention; may be repeated",
                     true});
  options.push_back({"no-baselines", "", "do not time the vendor's library"});
  options.push_back({"redo", "VALUES",
                     "drop the trials of the problems with these values, such as 'm=64 n=128' or "
                     "'all', and tune only those; may be repeated",
                     true});
  return {"tune", "[LOG...] -o OUT.h5", "Tune the problems of an application's logs or lists.",
          options, [](const Arguments& arguments) { return run_sweeps(arguments, load_tune); }};
}

}  // namespace ksweep::cli
