#include "analysis/summary.hpp"
#include "cli/commands.hpp"
#include "cli/output_guard.hpp"
#include "cli/rerun.hpp"
#include "common/manifest/kernel_source.hpp"
#include "common/manifest/manifest.hpp"
#include "common/plan/planner.hpp"
#include "common/support/text.hpp"
#include "common/sweep/sweep.hpp"
#include "results/result_store.hpp"

namespace ksweep::cli {
namespace {

Trial with_settings(const Family& family, Trial trial, const Arguments& arguments) {
  for (const auto& [name, text] : arguments.options) {
    if (name != "set") continue;
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) fail("--set {}: expected NAME=VALUE", text);
    const std::size_t i = family.parameter_index(trim(text.substr(0, equals)));
    (i < family.problem_size ? trial.problem[i] : trial.config[i - family.problem_size]) =
        family.parameters[i].parse(trim(text.substr(equals + 1)));
  }
  return make_trial(family, std::move(trial.problem), std::move(trial.config));
}

std::string shell_script(const Commands& commands, Scope& scope) {
  std::string text = "#!/bin/sh\nset -eu\ncd \"$(dirname \"$0\")\"\n";
  for (const ScriptSpec* spec : {&commands.applies, &commands.build, &commands.run}) {
    for (const StepSpec& step : spec->steps) text += spec->shell_line(step, scope) + "\n";
  }
  return text;
}

/// It needs no device, so a failure on one machine can be studied on another.
void write_sources(const Family& family, const DeviceFacts& device, const Trial& trial,
                   const Path& folder) {
  Scope scope(family, device);
  scope.set(trial.problem, trial.config);
  const auto path_of = [&](const NamedText& source) {
    return folder / Path(source.name).filename();
  };
  std::vector<NamedText> sources = family.files.sources;
  if (family.implementation.commands) {
    sources.push_back({"ksweep-trial.sh", shell_script(*family.implementation.commands, scope)});
  } else {
    for (std::size_t i = sources.size(); i-- > 0;) {
      sources[i].text = family.is_data(i)
                            ? bytes_of_data_source(sources[i].text)
                            : with_marked_preamble(sources[i].text, preamble(family, scope));
    }
  }
  for (const NamedText& source : sources) {
    if (std::filesystem::exists(path_of(source)))
      fail("{}: exists, and may hold your edits; choose another folder", path_of(source).string());
  }
  std::filesystem::create_directories(folder);
  for (const NamedText& source : sources) {
    write_file(path_of(source), source.text);
    if (family.implementation.commands) {
      std::filesystem::permissions(path_of(source), std::filesystem::perms::owner_exec,
                                   std::filesystem::perm_options::add);
    }
    fmt::print("{}\n", path_of(source).string());
  }
}

int replay(const Arguments& arguments) {
  const Results results = read_results(arguments.operands[0]);
  const Record before = TrialReplayer::find(results, arguments);
  const Family family = parse_family(results.family(before).files);
  require_kernel(family);
  const Trial trial = with_settings(family, before.trial, arguments);
  if (const auto folder = arguments.value("write-source")) {
    if (arguments.has("source")) fail("give --write-source or --source, not both");
    OutputGuard::check_folder(*folder);
    write_sources(family, results.worker(before).device, trial, *folder);
    return kExitDone;
  }
  TrialReplayer rerun(results, before, arguments, {});
  Record now = rerun.run({&trial, 1}).front();
  now.run = before.run;
  const Status status = now.outcome.status;
  const bool same_trial = trial.id == before.trial.id;
  fmt::print("{} {}\n{} on the {} back end{}{}\n", now.family, describe_trial(results, now),
             name_of(status), rerun.device().backend,
             now.time_us > 0 ? fmt::format(" in {:.2f} us", now.time_us) : "",
             same_trial ? fmt::format(" (recorded: {}{})", name_of(before.outcome.status),
                                      before.outcome.flaky ? ", flaky" : "")
                        : "");
  if (!now.outcome.message.empty()) fmt::print("{}\n", now.outcome.message);
  if (same_trial && !arguments.has("source") && !rerun.changed_header() &&
      is_failure(before.outcome.status) && status == Status::pass &&
      rerun.device().model() == results.worker(before).device.model())
    fmt::print("it passed with the same source, so the failure is flaky and not fixed\n");
  if (status == Status::unchecked) return kExitBadInput;
  return status == Status::pass || status == Status::built ? kExitDone : kExitFailed;
}

}  // namespace

Command replay_command() {
  std::vector<Option> options = TrialReplayer::options();
  options.push_back(
      {"set", "NAME=VALUE", "change a parameter of the trial; may be repeated", true});
  options.push_back(
      {"write-source", "DIR", "write out the sources as they were compiled, and run nothing"});
  return {"replay", "OUT.h5 ID", 2, 2, "Run one trial again, from the sources in the result file.",
          options,  replay};
}

}  // namespace ksweep::cli
