#include "orchestrator/run_info.hpp"

#include <fmt/format.h>

#include <ctime>
#include <map>

#include "common/support/text.hpp"

namespace ksweep {
namespace {

std::string utc_now() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  std::tm parts{};
  std::array<char, 32> text{};
  static_cast<void>(
      std::strftime(text.data(), text.size(), "%FT%T", gmtime_r(&now.tv_sec, &parts)));
  return fmt::format("{}.{:06}Z", text.data(), now.tv_nsec / 1000);
}

FamilyInfo info_of(const Family& family) {
  FamilyInfo info{family.name, {}, {}, family.files};
  for (const Parameter& parameter : family.parameters) {
    (info.problem_names.size() < family.problem_size ? info.problem_names : info.config_names)
        .push_back(parameter.name);
  }
  return info;
}

}  // namespace

RunInfo make_run_info(const Sweep& sweep, const std::vector<Hello>& ranks,
                      const std::vector<Placement>& placements) {
  const RunOptions& options = sweep.options;
  RunInfo run;
  run.started = utc_now();
  run.strategy = options.strategy;
  run.seed = options.seed;
  run.mode = options.mode();
  run.timeout_s = options.timeout_s;
  run.build_timeout_s = options.build_timeout_s;
  run.families = {info_of(sweep.family)};
  run.inputs = sweep.inputs;
  run.budget_s = options.time_s.value_or(NAN);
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
  return fmt::format("{} search of '{}' ({}{:.9g} points) on the {} back end: {}{}", run.strategy,
                     run.families.front().name, run.census.exact ? "" : "about ", run.census.valid,
                     run.workers.front().device.backend, devices,
                     counted(static_cast<std::uint64_t>(compilers), "compiler"));
}

}  // namespace ksweep
