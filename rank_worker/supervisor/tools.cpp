#include "rank_worker/supervisor/tools.hpp"

#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/device/tool_identity.hpp"
#include "common/family/scope.hpp"
#include "common/process/stop_signals.hpp"
#include "common/support/hash.hpp"
#include "common/support/redactor.hpp"
#include "common/support/text.hpp"
#include "rank_worker/supervisor/backend.hpp"
#include "rank_worker/supervisor/compiler_pool.hpp"
#include "rank_worker/supervisor/named_files.hpp"

namespace ksweep::worker {
namespace {

namespace fs = std::filesystem;

constexpr double kTickS = 0.02;
constexpr std::uintmax_t kMostHashedBytes = std::uintmax_t{64} << 20U;

/// Nothing if it depends on a parameter.
std::optional<Word> fixed_program(const StepSpec& step, const Family& family, Scope& scope) {
  const Template& first = step.arguments.front();
  for (const Expression& expression : first.expressions()) {
    if (!family.parameters_of(expression).empty()) return std::nullopt;
  }
  const std::vector<Word> parts = first.words(scope, {});
  if (parts.empty()) return std::nullopt;
  return parts.front();
}

/// The programs that a run will start, with their sizes and dates. Throws if one is missing.
std::string dated_programs(const Family& family, const Commands& commands, Scope& scope,
                           bool build_only) {
  std::set<std::string> programs;
  for (const ScriptSpec* script : {&commands.applies, &commands.build, &commands.run}) {
    if (build_only && script == &commands.run) break;
    for (const StepSpec& step : script->steps) {
      const std::optional<Word> word = fixed_program(step, family, scope);
      if (!word) continue;
      const Path name = word->expanded(step.arguments.front().origin);
      const bool may_be_made =
          &step != script->steps.data() && name.is_relative() && name.has_parent_path();
      if (may_be_made || is_in_scratch(name, family)) continue;
      const auto program = find_program(name, script->home);
      struct stat facts{};
      if (!program || stat(program->c_str(), &facts) != 0) {
        fail("{}: there is no program {} {} on {}", step.origin, word->shown(),
             name.has_parent_path() ? "that can be run" : "in the PATH", host_name());
      }
      programs.insert(fmt::format("; {} ({} bytes, changed at {})", name.string(), facts.st_size,
                                  facts.st_mtime));
    }
  }
  return join(std::vector(programs.begin(), programs.end()), "");
}

/// Of a file, or of files under a folder. Every rank would read them at every start, so where they
/// are large, their sizes and dates stand for their bytes.
std::uint64_t fingerprint(const Path& named, const std::set<Path>& files) {
  std::uintmax_t total = 0;
  for (const Path& file : files) total += fs::file_size(file);
  std::string facts;
  for (const Path& file : files) {
    facts += file.lexically_relative(named).string() + " ";
    facts += total <= kMostHashedBytes && access(file.c_str(), R_OK) == 0
                 ? to_hex(hash_bytes(read_file(file)))
                 : fmt::format("{} {}", fs::file_size(file),
                               fs::last_write_time(file).time_since_epoch().count());
  }
  return hash_bytes(facts);
}

/// The same from job to job, and without the value of a variable.
std::string name_of_file(const Path& file, const Path& home, const Redactor& variables) {
  const std::string inside = file.lexically_relative(home);
  if (!inside.empty() && !inside.starts_with("..")) return variables.redact(inside);
  const std::string name = variables.redact(file.native());
  return name == file && find_program(file.filename(), {}) == file ? file.filename().string()
                                                                   : name;
}

std::string hashes_of_inputs(const Family& family, const Commands& commands,
                             const DeviceFacts& device, bool build_only, std::uint64_t salt) {
  std::set<std::string> lines;
  const auto counts = [&](const std::string& name) {
    return std::ranges::none_of(commands.may_change, [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    });
  };
  Redactor variables;
  for (const std::string& name : commands.run.named_variables) {
    const std::string value = environment(name.c_str());
    variables.add_variable(name, value);
    if (!value.empty() && counts("$" + name)) lines.insert(variable_line(name, value, salt));
  }
  NamedFiles named;
  for (const ScriptSpec* script :
       {&commands.list, &commands.applies, &commands.build, &commands.run}) {
    if (build_only && script == &commands.run) break;
    for (const StepSpec& step : script->steps) {
      for (auto& [path, files] : named_files(step, script->home, family, device))
        named[path].merge(files);
    }
  }
  const auto name_of_path = [&](const Path& path) {
    return name_of_file(path, commands.run.home, variables);
  };
  for (auto& [path, files] : named) {
    std::erase_if(files, [&](const Path& file) { return !counts(name_of_path(file)); });
    if (!files.empty()) lines.insert(file_line(name_of_path(path), fingerprint(path, files)));
  }
  return std::string(kHashesFollow) + join(std::vector(lines.begin(), lines.end()), "");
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

std::string with_tools(const std::string& toolchain, const Family& family,
                       const DeviceFacts& device, bool build_only, const ToolHistory& history,
                       std::vector<std::string>& warnings) {
  if (!family.implementation.commands) return toolchain;
  const Commands& commands = *family.implementation.commands;
  if (build_only && commands.applies.steps.empty() && commands.build.steps.empty())
    fail("--build-only: {} has no applies or build step", family.files.manifest.name);
  Scope scope(family, device);
  std::string dated = toolchain + dated_programs(family, commands, scope, build_only);
  if (std::ranges::count(history.unhashed, dated) == 0)
    return toolchain + hashes_of_inputs(family, commands, device, build_only, history.salt);
  warnings.emplace_back(
      "an earlier ksweep began this file and kept no hashes of the files and variables that the "
      "steps name, so only the programs were compared");
  return dated;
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
  if (!sweep.family.implementation.commands || !sweep.family.lists_instances()) return;
  auto* listed = std::get_if<ListedSpec>(&sweep.domains.back());
  if (listed == nullptr || listed->values) return;
  listed->values = [lister = std::make_shared<Lister>(
                        sweep, sweep.family.implementation.commands->list)](Scope& scope) {
    return lister->list(scope);
  };
}

}  // namespace ksweep::worker
