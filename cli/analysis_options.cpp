
#include <algorithm>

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

Results load_results(const std::string& path) {
  std::vector<std::string> warnings;
  Results results = interop::read_any_results(path, warnings);
  std::ranges::for_each(warnings, print_warning);
  return results;
}

TimedTrials timed_trials_of(const Results& results, const Arguments& arguments, bool need_times) {
  if (arguments.has("family")) choose_family(results, arguments.value("family"));
  TimedTrials timed(results, arguments.value("family").value_or(""),
                    arguments.value("type").value_or(""));
  if (timed.groups.empty() && (need_times || arguments.has("type")))
    fail("{}: no trial{} has a time", arguments.operands.front(),
         arguments.has("type") ? " of that type" : "");
  return timed;
}

}  // namespace ksweep::cli
