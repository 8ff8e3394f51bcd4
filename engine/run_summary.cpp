#include "engine/run_summary.hpp"

#include "analysis/summary.hpp"
#include "common/support/format.hpp"
#include "orchestrator/space/default_configs.hpp"

namespace ksweep::engine {

bool has_tuned(const Results& results) {
  return is_tuning(results) && results.runs().back().mode != "build-only";
}

DefaultConfig default_configs() {
  using Known = std::map<std::pair<const Family*, std::string>, orchestrator::DefaultConfigs>;
  return [known = std::make_shared<Known>()](const Family& family, const DeviceFacts& device,
                                             const Point& problem) {
    return known->try_emplace({&family, device.model()}, family, device)
        .first->second.default_config(problem);
  };
}

std::string run_summary_text(const Results& results, const Path& file, std::size_t most,
                             bool with_gaps) {
  if (!has_tuned(results)) return summary_text(results, file, most, with_gaps);
  return summary_text(results, file, most, false,
                      TuneSummary(results, default_configs()).text(most));
}

std::string why_run_failed(const Results& results) {
  if (!has_tuned(results) || nothing_was_checked(results)) return why_failed(results);
  const std::size_t unsolved = TuneSummary(results, default_configs()).unsolved();
  return unsolved == 0 ? "" : "there is no winner for " + pluralize(unsolved, "problem");
}

}  // namespace ksweep::engine
