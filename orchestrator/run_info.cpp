#include "orchestrator/run_info.hpp"

#include <fmt/format.h>

#include <map>
#include <random>
#include <set>

#include "common/device/tool_identity.hpp"
#include "common/support/clock.hpp"
#include "common/support/format.hpp"
#include "common/support/text.hpp"

namespace ksweep::orchestrator {

RunInfo make_run_info(std::span<const Sweep> sweeps, const std::vector<Hello>& ranks,
                      const std::vector<Placement>& placements) {
  const RunOptions& options = sweeps.front().options;
  RunInfo run;
  run.started = utc_now();
  run.strategy = options.strategy;
  run.seed = options.seed;
  run.mode = options.mode();
  run.timeout_s = options.timeout_s;
  run.build_timeout_s = options.build_timeout_s;
  for (const Sweep& sweep : sweeps) {
    if (!sweep.baseline || !sweep.problems.empty()) run.families.push_back(info_of(sweep.family));
  }
  run.inputs = sweeps.front().inputs;
  run.budget_s = options.time_s.value_or(NAN);
  run.objective = options.objective;
  run.retry = options.retried();
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const Hello& hello = ranks[rank];
    run.workers.push_back({hello.host, hello.devices[placements[rank].device], hello.toolchain,
                           placements[rank].compilers});
  }
  return run;
}

std::string describe_start(const RunInfo& run) {
  std::map<std::string, std::size_t> models;
  std::int64_t compilers = 0;
  for (const WorkerInfo& worker : run.workers) {
    ++models[worker.device.model()];
    compilers += worker.compilers;
  }
  std::string devices;
  for (const auto& [model, count] : models) devices += fmt::format("{} x {}, ", count, model);
  return fmt::format("{} search of '{}' ({}) on the {} back end: {}{}", run.strategy,
                     names_of(run.families), describe_points(run.space_size),
                     run.workers.front().device.backend, devices,
                     pluralize(static_cast<std::uint64_t>(compilers), "compiler"));
}

ToolHistory tool_history(const Results& results) {
  std::random_device entropy;
  ToolHistory history{std::uniform_int_distribution<std::uint64_t>()(entropy)};
  std::set<std::string> unhashed;
  for (const RunInfo& run : results.runs()) {
    unhashed.clear();
    for (const WorkerInfo& worker : run.workers) {
      history.salt = salt_of(worker.toolchain).value_or(history.salt);
      if (worker.toolchain.find(kHashesFollow) == std::string::npos)
        unhashed.insert(worker.toolchain);
    }
  }
  history.unhashed.assign(unhashed.begin(), unhashed.end());
  return history;
}

}  // namespace ksweep::orchestrator
