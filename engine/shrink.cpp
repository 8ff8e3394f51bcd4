#include "engine/shrink.hpp"

#include "analysis/families.hpp"
#include "analysis/message_groups.hpp"
#include "common/process/stop_signals.hpp"
#include "orchestrator/search/shrink.hpp"

namespace ksweep::engine {

std::optional<ShrunkFailure> shrink_failure(const Results& results, const Record& original,
                                            const ReplayOverrides& overrides, RunOptions base,
                                            double limit_s, const Warn& warn) {
  // One timed execution is kept, since some faults do not show in the first execution.
  base.samples = base.min_samples = 1;
  TrialReplayer replayer(results, original, overrides, std::move(base), warn);
  Record failing;
  for (int i = 0; i < kTriesToReproduce && !is_failure(failing.outcome.status); ++i)
    failing = replayer.run({&original.trial, 1}).front();
  if (!is_failure(failing.outcome.status)) return std::nullopt;
  const std::string kind = message_kind(failing.outcome);
  const auto first_failing = [&](std::span<const Trial> trials) -> std::optional<std::size_t> {
    if (stop_signal() != 0) fail("stopped by a signal");
    const std::vector<Record> records = replayer.run(trials);
    for (std::size_t i = 0; i < records.size(); ++i) {
      if (message_kind(records[i].outcome) != kind) continue;
      failing = records[i];
      return i;
    }
    return std::nullopt;
  };
  const auto shrunk = orchestrator::shrink(replayer.sweep(), replayer.device(), original.trial,
                                           first_failing, limit_s);
  const Point before = all_values(original.trial);
  const Point after = all_values(shrunk.trial);
  std::vector<std::string> assignments;
  for (std::size_t i = 0; i < after.size(); ++i) {
    if (after[i] != before[i])
      assignments.push_back(replayer.sweep().family.parameters[i].name + "=" + after[i].str());
  }
  return ShrunkFailure{failing, assignments, shrunk.tries, shrunk.smallest};
}

}  // namespace ksweep::engine
