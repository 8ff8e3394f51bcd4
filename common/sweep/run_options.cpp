#include "common/sweep/run_options.hpp"
#include "common/sweep/strategies.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "common/support/error.hpp"
#include "common/support/files.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

using Text = const std::string&;

template <auto Member>
void text(RunOptions& options, Text value) {
  options.*Member = value;
}

template <auto Member>
void another(RunOptions& options, Text value) {
  (options.*Member).push_back(value);
}

template <auto Member>
void duration(RunOptions& options, Text value) {
  options.*Member = parse_duration_s(value);
}

template <auto Member>
void flag(RunOptions& options, Text value) {
  const auto parsed = parse_boolean(value);
  if (!parsed) fail("expected true or false, not '{}'", value);
  options.*Member = *parsed;
}

template <auto Member, std::int64_t Least, std::int64_t Most = INT64_MAX>
void integer(RunOptions& options, Text value) {
  const auto parsed = parse_integer(value);
  if (!parsed || *parsed < Least)
    fail("expected a whole number from {} up, not '{}'", Least, value);
  const std::int64_t number = *parsed;
  if (number > Most) fail("{} is more than the limit of {}", value, Most);
  options.*Member = number;
}

void strategy(RunOptions& options, Text value) {
  if (find_named(kStrategies, value) == nullptr)
    fail("unknown strategy '{}'; there are {}", value, names_of(kStrategies));
  options.strategy = value;
}

void backend(RunOptions& options, Text value) {
  // KSWEEP_BACKEND_PATH may add back ends.
  if (value != "hip" && value != "cuda" && value != "host" &&
      environment("KSWEEP_BACKEND_PATH").empty()) {
    fail("expected hip, cuda or host, not '{}'", value);
  }
  options.backend = value;
}

void cache_mode(RunOptions& options, Text value) {
  if (value != "cold" && value != "dirty" && value != "warm")
    fail("expected cold, dirty or warm, not '{}'", value);
  options.cache = value;
}

void retry(RunOptions& options, Text value) {
  for (const std::string_view name : split(value, ','))
    options.retry.push_back(parse_status(trim(name)));
}

void max_flops(RunOptions& options, Text value) {
  const auto parsed = parse_real(value);
  if (!parsed || !std::isfinite(*parsed) || *parsed <= 0)
    fail("expected a number above 0, not '{}'", value);
  options.max_flops = parsed;
}

void blas_library(RunOptions& options, Text value) {
  const auto named = split_assignment(value);
  if (!named || named->value.empty())
    fail("expected a name and a file, as in cublaslt=lib/libcublasLt.so.13, not '{}'", value);
  options.blas_libraries.push_back(
      fmt::format("{}={}", named->name, std::filesystem::absolute(named->value).string()));
}

using O = RunOptions;
const std::string kStrategyHelp =
    names_of(kStrategies) +
    " (default: model with --prior, random with --trials or --time, else grid)";

const auto kOptions = std::to_array<RunOption>({
    {"backend", "NAME", "hip, cuda or host (default: the GPU's, else host)", false, backend},
    {"strategy", "NAME", kStrategyHelp, false, strategy},
    {"prior", "FILE",
     "start the model from these results, which may be of another GPU; may be repeated", true,
     another<&O::priors>},
    {"objective", "EXPRESSION", "what to minimise, such as energy_j or -gbps (default: time_us)",
     false, [](O& options, Text value) { options.objective = parse_objective(value); }},
    {"trials", "N", "stop after N trials that pass, fail or are built", false,
     integer<&O::trials, 1>},
    {"per-problem", "", "count --trials for each problem", false, flag<&O::per_problem>},
    {"seed", "N", "seeds the sampling and the input data (default: 0)", false,
     integer<&O::seed, 0>},
    {"time", "TIME", "the budget, such as 90s or 2h", false, duration<&O::time_s>},
    {"timeout", "TIME", "limit for one execution (default: 10s)", false, duration<&O::timeout_s>},
    {"build-timeout", "TIME", "limit for one build (default: 2m)", false,
     duration<&O::build_timeout_s>},
    {"problems", "FILE", "take the problems from this list; may be repeated", true,
     another<&O::problems>},
    {"instances", "FILE", "take the configs from this list; may be repeated", true,
     another<&O::instances>},
    {"set", "NAME=V1,V2", "give a parameter these values; may be repeated", true, another<&O::set>},
    {"build-only", "", "compile, record the resources, and run nothing", false,
     flag<&O::build_only>},
    {"arch", "NAME",
     "the target of --build-only, such as gfx90a or sm_90; for the host wave32, wave64, or an AMD "
     "target to emulate",
     false, text<&O::arch>},
    {"cache", "MODE",
     "cold flushes the device's cache before each sample by reading, dirty by writing, and warm "
     "does not (default: cold)",
     false, cache_mode},
    {"samples", "N",
     "the most timings of a trial, for a contender whose times scatter (default: 144)", false,
     integer<&O::samples, 1, 100'000>},
    {"min-samples", "N", "timings before a slow trial may stop early (default: 3)", false,
     integer<&O::min_samples, 1, 100'000>},
    {"compilers", "N", "compiler processes of each rank (default: one for each of its cores)",
     false, integer<&O::compilers, 1, 1024>},
    {"binary-cache", "DIR",
     "where binaries are kept (default: $KSWEEP_CACHE_DIR, else ~/.cache/ksweep)", false,
     text<&O::binary_cache>},
    {"binary-cache-size", "SIZE", "its bound; 0 turns it off (default: 4G)", false,
     [](O& options, Text value) { options.binary_cache_bytes = parse_bytes(value); }},
    {"heartbeat", "TIME", "between progress lines in a log (default: 30s)", false,
     duration<&O::heartbeat_s>},
    {"events", "", "write progress and messages to standard error as lines of JSON", false,
     flag<&O::events>},
    {"allow-changed", "", "resume although the kernel, compiler or device model has changed", false,
     flag<&O::allow_changed>},
    {"retry", "STATUS", "repeat the trials that ended so, such as crash,timeout; may be repeated",
     true, retry},
    {"no-confirm", "", "do not repeat a wrong or crashed trial to see whether it is flaky", false,
     [](O& options, Text value) {
       flag<&O::confirm>(options, value);
       options.confirm = !options.confirm;
     }},
    {"share-gpus", "", "allow more ranks than GPUs; those on one GPU take turns", false,
     flag<&O::share_gpus>},
    {"stall-timeout", "TIME", "silence after which a rank's trials go to the others (default: 30s)",
     false, duration<&O::stall_timeout_s>},
    {"max-flops", "N", "leave out trials with more operations, such as 1e9", false, max_flops},
    {"per-binary", "N", "trials of a hunt that share a build (default: 12)", false,
     integer<&O::per_binary, 1>},
    {"shrink", "", "afterwards, shrink one failure of each group", false, flag<&O::shrink>},
    {"junit", "FILE", "also write the results as JUnit XML", false, text<&O::junit>},
    {"known", "FILE", "accept the failures that this list describes; may be repeated", true,
     another<&O::known>},
    {"blas-library", "NAME=PATH",
     "the file of a vendor's library (default: the recorded application's, else the installed one)",
     true, blas_library},
});

}  // namespace

std::string parse_objective(std::string_view text) {
  if (trim(text).empty()) fail("expected an expression, such as energy_j");
  return std::string(trim(text) == "time_us" ? "" : trim(text));
}

std::string RunOptions::mode() const { return build_only ? "build-only" : cache; }

std::string RunOptions::retried() const {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < kStatusCount; ++i) {
    const auto status = static_cast<Status>(i);
    if (std::ranges::count(retry, status) > 0) names.emplace_back(name_of(status));
  }
  return join(names, ",");
}

std::span<const RunOption> run_options() { return kOptions; }

}  // namespace ksweep
