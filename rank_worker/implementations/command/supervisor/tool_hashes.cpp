#include "rank_worker/implementations/command/supervisor/tools.hpp"

#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/family/scope.hpp"
#include "common/support/hash.hpp"
#include "common/support/redactor.hpp"

namespace ksweep::worker {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kMostHashedBytes = std::uintmax_t{64} << 20U;

/// The step's program, or nothing if that depends on a parameter.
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

/// Hashes a file, or the files under a folder. Every rank does this at every start, so large files
/// are represented by their sizes and dates.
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

/// A name for the file that is the same from job to job, and that reveals no variable's value.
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

}  // namespace

std::string with_tool_hashes(const std::string& toolchain, const Family& family,
                             const DeviceFacts& device, bool build_only, const ToolHistory& history,
                             std::vector<std::string>& warnings) {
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

}  // namespace ksweep::worker
