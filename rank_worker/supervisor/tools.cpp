#include "rank_worker/supervisor/tools.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/model/scope.hpp"
#include "common/process/stop_signals.hpp"
#include "common/support/text.hpp"
#include "rank_worker/supervisor/backend.hpp"
#include "rank_worker/supervisor/compiler_pool.hpp"

namespace ksweep {
namespace {

constexpr double kTickS = 0.02;

/// Nothing if it depends on a parameter.
std::optional<std::string> fixed_program(const StepSpec& step, const Family& family, Scope& scope) {
  const Template& first = step.arguments.front();
  for (const Expression& expression : first.expressions()) {
    if (!family.parameters_of(expression).empty()) return std::nullopt;
  }
  const std::vector<std::string> parts = first.words(scope);
  if (parts.empty()) return std::nullopt;
  return parts.front();
}

bool may_be_in_scratch(const Path& program, const Family& family, const Commands& commands,
                       bool first_step) {
  if (program.is_absolute() || !program.has_parent_path()) return false;
  const auto is_it = [&](const Path& file) { return file.filename() == program.filename(); };
  return !first_step || std::ranges::any_of(commands.build.outputs, is_it) ||
         std::ranges::any_of(family.files.sources, is_it, &NamedText::name);
}

Binary run_listing(const ScriptRequest& request, double timeout_s) {
  CompilerPool pool(kCommandBackend, timeout_s);
  const auto build = std::make_shared<Build>(
      Build{.request = [&] { return BuildRequest{wire::encode(request), {}, {}, {}}; }});
  pool.submit(build);
  while (pool.step().empty()) {
    if (stop_signal() != 0) fail("stopped by a signal while listing instances");
    std::vector<pollfd> descriptors;
    pool.watch(descriptors);
    wait_for(descriptors, kTickS);
  }
  return build->binary();
}

class Lister {
 public:
  Lister(const Sweep& sweep, ScriptSpec spec)
      : spec_(std::move(spec)),
        files_(sweep.family.files.sources),
        parameter_(sweep.family.parameters.back()),
        timeout_s_(sweep.options.build_timeout_s) {}

  Value list(Scope& scope) {
    const Script script = spec_.evaluate(scope);
    const std::string key = wire::encode(script);
    if (const auto known = known_.find(key); known != known_.end()) return known->second;
    try {
      return known_.emplace(key, values_of(run_listing({script, files_}, timeout_s_)))
          .first->second;
    } catch (const Error& error) {
      fail("{}: cannot list the instances: {}", spec_.steps.front().origin, error.what());
    }
  }

 private:
  [[nodiscard]] Value values_of(const Binary& listing) const {
    if (listing.status == Status::invalid) return Value::list({});
    if (listing.status != Status::built) throw Error(listing.message);
    Value::List values;
    std::set<std::string> seen;
    for (const std::string& line : wire::decode<std::vector<std::string>>(listing.code)) {
      if (!line.empty() && seen.insert(line).second) values.push_back(parameter_.coerce(line));
    }
    return Value::list(std::move(values));
  }

  ScriptSpec spec_;
  std::vector<NamedText> files_;
  Parameter parameter_;
  double timeout_s_;
  std::map<std::string, Value> known_;
};

}  // namespace

std::string identify_tools(const Family& family, const DeviceFacts& device, bool build_only) {
  if (!family.commands) return {};
  const Commands& commands = *family.commands;
  if (build_only && commands.applies.steps.empty() && commands.build.steps.empty())
    fail("--build-only: {} has no applies or build step", family.files.manifest.name);
  Scope scope(family, device);
  std::set<std::string> tools;
  for (const ScriptSpec* script : {&commands.applies, &commands.build, &commands.run}) {
    if (build_only && script == &commands.run) break;
    for (const StepSpec& step : script->steps) {
      const auto name = fixed_program(step, family, scope);
      if (!name || may_be_in_scratch(*name, family, commands, &step == script->steps.data()))
        continue;
      const auto program = find_program(*name, script->home);
      struct stat facts{};
      if (!program || stat(program->c_str(), &facts) != 0) {
        fail("{}: there is no program {} {} on {}", step.origin, *name,
             Path(*name).has_parent_path() ? "that can be run" : "in the PATH", host_name());
      }
      tools.insert(
          fmt::format("; {} ({} bytes, changed at {})", *name, facts.st_size, facts.st_mtime));
    }
  }
  return join(std::vector(tools.begin(), tools.end()), "");
}

// HIP takes its own variable, or CUDA's if that is empty, and counts among what
// ROCR_VISIBLE_DEVICES leaves; so that one must stay as it is.
std::vector<std::string> only_device(const DeviceFacts& device, std::size_t index) {
  if (device.address.empty()) return {};
  const bool hip = device.backend == "hip";
  std::string visible = hip ? environment("HIP_VISIBLE_DEVICES") : "";
  if (visible.empty()) visible = environment("CUDA_VISIBLE_DEVICES");
  const auto entries = split(visible, ',');
  const std::string own = visible.empty() || index >= entries.size()
                              ? std::to_string(index)
                              : std::string(trim(entries[index]));
  std::vector<std::string> variables{"CUDA_VISIBLE_DEVICES=" + own};
  if (hip) variables.push_back("HIP_VISIBLE_DEVICES=" + own);
  return variables;
}

void enable_listing(Sweep& sweep) {
  if (!sweep.family.commands || !sweep.family.lists_instances()) return;
  auto* listed = std::get_if<ListedSpec>(&sweep.domains.back());
  if (listed == nullptr || listed->values) return;
  listed->values = [lister = std::make_shared<Lister>(sweep, sweep.family.commands->list)](
                       Scope& scope) { return lister->list(scope); };
}

}  // namespace ksweep
