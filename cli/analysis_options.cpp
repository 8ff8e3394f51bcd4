
#include <algorithm>

#include "analysis/known_failures.hpp"
#include "cli/commands.hpp"
#include "interop/import.hpp"

namespace ksweep::cli {

std::vector<Option> with_group_options(std::vector<Option> options) {
  options.insert(options.end(), {{"family", "NAME", "only this family"},
                                 {"type", "NAME", "only problems of this type"}});
  return options;
}

std::vector<Option> with_top_trial_options(std::vector<Option> options) {
  options.insert(
      options.end(),
      {{"within", "PERCENT", "keep the trials within this much of their problem's best speed"},
       {"top", "PERCENT", "keep this top quantile of each problem's trials"}});
  return with_group_options(std::move(options));
}

TopTrialFilter top_trial_filter(const Arguments& arguments, TopTrialFilter otherwise) {
  if (arguments.has("within") && arguments.has("top")) fail("give --within or --top, not both");
  using Rule = TopTrialFilter::Rule;
  if (arguments.has("within")) return {Rule::within, arguments.real("within", 0, 0, 100)};
  if (arguments.has("top")) return {Rule::top, arguments.real("top", 0, 0, 100)};
  return otherwise;
}

void apply_known_option(Results& results, const Arguments& arguments) {
  if (arguments.has("known"))
    set_known_lists(results.last_run().inputs, arguments.values("known"), families_of(results));
}

std::vector<Results> load_all_results(const std::vector<std::string>& paths,
                                      const Arguments& arguments) {
  const auto units = static_cast<std::int64_t>(arguments.count("compute-units", 0, 1));
  std::vector<std::string> warnings;
  std::vector<Results> all = interop::read_any_results(paths, units, warnings);
  std::ranges::for_each(warnings, print_warning);
  for (Results& results : all) apply_known_option(results, arguments);
  return all;
}

Results load_results(const std::string& path, const Arguments& arguments) {
  return std::move(load_all_results({path}, arguments).front());
}

TimedTrials timed_trials_of(const Results& results, const Arguments& arguments, bool need_times) {
  if (arguments.has("family")) choose_family(results, arguments.value("family"));
  TimedTrials timed(results, arguments.value("family").value_or(""),
                    arguments.value("type").value_or(""));
  if (timed.groups.empty() && (need_times || arguments.has("type")))
    fail("{}: no trial{} has a time", join(arguments.operands, ", "),
         arguments.has("type") ? " of that type" : "");
  return timed;
}

}  // namespace ksweep::cli
