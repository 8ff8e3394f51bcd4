#include "cli/rerun.hpp"

#include <algorithm>

#include "cli/commands.hpp"
#include "common/device/header_files.hpp"
#include "common/manifest/kernel_source.hpp"
#include "common/manifest/manifest.hpp"
#include "common/support/hash.hpp"
#include "common/support/text.hpp"
#include "common/sweep/sweep.hpp"

namespace ksweep::cli {
namespace {

constexpr std::size_t kShortestId = 4;

void replace_source(const Family& family, std::size_t index, const Path& edited,
                    FamilyFiles& files) {
  std::string& text = files.sources[index].text;
  if (family.is_data(index)) {
    text = read_data_source(edited);
  } else {
    text = family.implementation.commands ? read_text(edited) : read_edited_source(edited);
  }
}

Sweep sweep_of(const Results& results, const Record& record, const Arguments& arguments) {
  FamilyFiles files = results.family(record).files;
  const Family family = parse_family(files);
  require_kernel(family);
  std::vector<Path> names;
  for (const NamedText& source : files.sources) names.push_back(Path(source.name).filename());
  for (const auto& [name, value] : arguments.options) {
    if (name != "source") continue;
    if (names.empty()) fail("--source: {} names no files", files.manifest.name);
    if (!std::filesystem::is_directory(value)) {
      const auto found = std::ranges::find(names, Path(value).filename());
      const auto index = found == names.end() ? 0 : found - names.begin();
      replace_source(family, static_cast<std::size_t>(index), value, files);
      continue;
    }
    bool any = false;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!std::filesystem::exists(value / names[i])) continue;
      replace_source(family, i, value / names[i], files);
      any = true;
    }
    if (!any) fail("{}: holds none of {}", value, names_of(files.sources));
  }
  return restore_sweep(files, results.runs().at(static_cast<std::size_t>(record.run)).inputs);
}

RunOptions options_of(const Results& results, const Record& record, const Arguments& arguments,
                      RunOptions options) {
  const RunInfo& run = results.runs().at(static_cast<std::size_t>(record.run));
  const DeviceFacts& device = results.worker(record).device;
  options.backend = device.backend;
  options.seed = run.seed;
  options.timeout_s = run.timeout_s;
  options.build_timeout_s = run.build_timeout_s;
  options.warm = run.mode == "warm";
  options.build_only = run.mode == "build-only";
  options.confirm = false;
  for (const auto& [name, value] : arguments.options) {
    if (name == "backend" || name == "timeout")
      find_named(run_options(), name)->apply(options, value);
  }
  const bool same_target =
      options.backend == device.backend && (options.build_only || device.backend == "host");
  options.arch = same_target ? device.arch : "";
  return options;
}

}  // namespace

std::vector<Option> TrialReplayer::options() {
  return {
      {"backend", "NAME", "instead of the recorded one"},
      {"timeout", "TIME", "instead of the recorded one"},
      {"source", "PATH",
       "an edited source, or a folder of them, instead of the stored one; may be repeated", true}};
}

Record TrialReplayer::find(const Results& results, const Arguments& arguments) {
  const std::string& given = arguments.operands.at(1);
  if (const auto id = from_hex(given); id && results.status(*id)) return results.get(*id);
  const std::string start = lower(given);
  std::optional<Record> found;
  Record record;
  const auto consider = [&](TrialId id) {
    if (start.size() < kShortestId || !to_hex(id).starts_with(start)) return;
    if (found) fail("{}: has several trials that start with '{}'", arguments.operands[0], given);
    found = results.get(id);
  };
  for (std::size_t row = 0; row < results.size(); ++row) {
    results.read(row, record);
    consider(record.trial.id);
  }
  std::ranges::for_each(results.outdated(), consider);
  if (!found) fail("{}: has no trial '{}'", arguments.operands[0], given);
  return *found;
}

TrialReplayer::TrialReplayer(const Results& results, const Record& record,
                             const Arguments& arguments, RunOptions base)
    : sweep_(sweep_of(results, record, arguments)),
      worker_({{sweep_.family.files}, options_of(results, record, arguments, std::move(base))},
              results.worker(record).device),
      references_(sweep_.family, worker_.device()),
      changed_header_(
          ksweep::changed_header(headers_of(record.family, results.worker(record).toolchain))) {
  if (changed_header_)
    print_warning(fmt::format(
        "the header {} has changed, so this is not the code that was recorded", *changed_header_));
}

std::vector<Record> TrialReplayer::run(std::span<const Trial> trials) {
  std::vector<Task> tasks;
  for (const Trial& trial : trials) tasks.push_back({trial, references_.of(trial)});
  return worker_.run(tasks);
}

}  // namespace ksweep::cli
