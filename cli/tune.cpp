#include "cli/run.hpp"
#include "common/support/error.hpp"
#include "engine/redo_problems.hpp"
#include "engine/tuning_sweeps.hpp"

namespace ksweep::cli {
namespace {

engine::RunRequest load_tune(const Arguments& arguments) {
  std::vector<std::string> logs = arguments.operands;
  for (const std::string& log : arguments.values("problems")) logs.push_back(log);
  if (logs.empty()) fail("name a log; usage: ksweep tune LOG... -o OUT.h5");
  engine::RunRequest request{
      load_tuning(logs, arguments.except({"output", "problems", "redo", "no-baselines"}))};
  if (arguments.has("no-baselines"))
    std::erase_if(request.sweeps, [](const Sweep& sweep) { return sweep.baseline; });
  if (arguments.has("redo")) engine::redo_problems(arguments.values("redo"), request);
  return request;
}

}  // namespace

Command tune_command() {
  std::vector<Option> options = sweep_options();
  std::erase_if(options, [](const Option& option) { return option.name == "per-binary"; });
  for (Option& option : options) {
    if (option.name == "strategy") option.help = "grid, random or model (default: model)";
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
