#include "analysis/shortlist.hpp"

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/output_guard.hpp"
#include "common/support/format.hpp"
#include "common/support/parse.hpp"
#include "common/sweep/instance_list.hpp"

namespace ksweep::cli {
namespace {

std::string text_of(const Shortlist& list, double threshold) {
  const Family& family = *list.group->family;
  const std::string title = sanitize_output(list.group->title(), 300);
  std::string text =
      fmt::format("# {}: {} for {} at {:g}% of the best speed{}\n", title,
                  pluralize(list.picks.size(), "config"), pluralize(list.served, "problem"),
                  100 * threshold, list.smallest ? "" : "; time ran out, so fewer may do");
  const auto& problems = list.group->problems;
  const auto checked = static_cast<std::size_t>(
      std::ranges::count(problems, false, &TrialGroup::Problem::unchecked));
  if (const std::size_t unserved = checked - list.served; unserved > 0)
    print_warning(fmt::format("{}: left out {} with no config but for split-K", title,
                              pluralize(unserved, "problem")));
  for (const Shortlist::Pick& pick : list.picks)
    text += (is_perf_config(family.parameters.back()) ? pick.config.back().str()
                                                      : instance_line(family, pick.config)) +
            "\n";
  return text;
}

int shortlist(const Arguments& arguments) {
  Shortlist::Rule rule;
  // A threshold of 93 means the same as 0.93.
  rule.threshold = arguments.real("threshold", rule.threshold, 0, 100);
  if (rule.threshold > 1) rule.threshold /= 100;
  rule.split_k = !arguments.has("no-split-k");
  if (const auto time = arguments.value("time")) rule.limit_s = parse_duration_s(*time);
  const auto output = arguments.value("output");
  const OutputGuard guard;
  const Results results = load_results(arguments.operands.front());
  const FileKind kind = instance_list_kind({});
  if (output) guard.check(*output, kind);
  const TimedTrials timed = timed_trials_of(results, arguments, true);
  std::size_t unchecked = 0;
  std::size_t checked = 0;
  for (const TrialGroup& group : timed.groups) {
    for (const TrialGroup::Problem& problem : group.problems)
      ++(problem.unchecked ? unchecked : checked);
  }
  if (checked == 0) fail("{}: has no checked trial with a time", arguments.operands.front());
  if (unchecked > 0) print_warning("left out " + pluralize(unchecked, "unchecked problem"));
  std::string text;
  for (const Shortlist& list : make_shortlists(timed, rule)) text += text_of(list, rule.threshold);
  if (text.empty()) fail("{}: has no tuning parameter", arguments.operands.front());
  if (output) {
    guard.write(*output, kind, text);
  } else {
    fmt::print("{}", text);
  }
  return kExitDone;
}

}  // namespace

Command shortlist_command() {
  return {"shortlist", "OUT.h5",
          "Find a quick-tuning list: the fewest configs that serve every problem, for --instances.",
          with_group_options({{"threshold", "PERCENT",
                               "the share of a problem's best speed that serves it (default: 93)"},
                              {"no-split-k", "", "leave out the configs that split k"},
                              {"time", "TIME", "the solver's limit (default: 1m)"},
                              {"output,o", "FILE", "write this file"}}),
          shortlist};
}

}  // namespace ksweep::cli
