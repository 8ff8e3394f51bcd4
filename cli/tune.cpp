#include <algorithm>
#include <set>

#include "cli/job.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"
#include "engine/tuning_sweeps.hpp"

namespace ksweep::cli {
namespace {

/// `all`, a family's name, or `NAME=VALUE` words with spaces or commas between.
bool is_chosen(const Family& family, const Point& problem, std::string choice) {
  std::ranges::replace(choice, ',', ' ');
  return !trim(choice).empty() && std::ranges::all_of(words(choice), [&](std::string_view word) {
    const std::size_t equals = word.find('=');
    if (equals == std::string_view::npos) return word == "all" || word == family.name;
    const Parameter* parameter =
        find_named(std::span(family.parameters).first(family.problem_size), word.substr(0, equals));
    return parameter != nullptr &&
           problem[static_cast<std::size_t>(parameter - family.parameters.data())] ==
               parameter->parse(word.substr(equals + 1));
  });
}

/// Leaves the sweeps only the chosen problems, whose earlier trials are dropped.
void keep_to(const std::vector<std::string>& choices, JobInput& input) {
  std::set<std::uint64_t> chosen;
  for (const std::string& choice : choices) {
    bool any = false;
    for (const Sweep& sweep : input.sweeps) {
      for (const PartialPoint& pinned : sweep.problems) {
        const Point problem = problem_of(sweep.family, pinned);
        if (sweep.baseline || !is_chosen(sweep.family, problem, choice)) continue;
        chosen.insert(hash_point(problem));
        any = true;
      }
    }
    if (!any)
      fail(
          "--redo {}: matches no problem; give 'all', or values such as 'm=64 n=128' as 'ksweep "
          "problems' lists them",
          choice);
  }
  for (Sweep& sweep : input.sweeps) {
    const std::vector<PartialPoint> problems = std::exchange(sweep.problems, {});
    const std::vector<double> calls = std::exchange(sweep.calls, {});
    for (std::size_t i = 0; i < problems.size(); ++i) {
      if (!chosen.contains(hash_point(problem_of(sweep.family, problems[i])))) continue;
      sweep.problems.push_back(problems[i]);
      sweep.calls.push_back(calls[i]);
    }
  }
  const Sweep first = input.sweeps.front();
  std::erase_if(input.sweeps, [](const Sweep& sweep) { return sweep.problems.empty(); });
  input.sweeps.front().inputs = first.inputs;
  for (const std::string& choice : choices)
    input.sweeps.front().inputs.push_back({"--redo", choice});
  input.sweeps.front().warnings = first.warnings;
  input.forget = [chosen](const Record& record) {
    return chosen.contains(hash_point(record.trial.problem));
  };
}

int tune(const Arguments& arguments) {
  return run_job(arguments, [&](const std::vector<NamedText>& given) {
    std::vector<std::string> logs = arguments.operands;
    std::vector<std::string> choices;
    std::vector<NamedText> options;
    for (const NamedText& option : given) {
      if (option.name == "problems" || option.name == "redo") {
        (option.name == "redo" ? choices : logs).push_back(option.text);
      } else if (option.name != "no-baselines") {
        options.push_back(option);
      }
    }
    if (logs.empty()) fail("name a log; usage: ksweep tune LOG... -o OUT.h5");
    JobInput input{load_tuning(logs, options)};
    if (arguments.has("no-baselines"))
      std::erase_if(input.sweeps, [](const Sweep& sweep) { return sweep.baseline; });
    if (!choices.empty()) keep_to(choices, input);
    return input;
  });
}

}  // namespace

Command tune_command() {
  std::vector<Option> options = job_options({"per-binary"});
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
  return {"tune",
          "LOG... -o OUT.h5",
          0,
          SIZE_MAX,
          "Tune the problems of an application's logs or lists.",
          options,
          tune};
}

}  // namespace ksweep::cli
