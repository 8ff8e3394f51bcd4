#include "cli/rerun.hpp"

#include <algorithm>

#include "common/formats/manifest.hpp"
#include "common/formats/sweep_file.hpp"
#include "common/support/hash.hpp"
#include "common/support/text.hpp"

namespace ksweep::cli {
namespace {

using Reader = std::string (*)(const Path&);

void replace_source(FamilyFiles& files, const Path& edited, Reader read) {
  if (files.sources.empty()) fail("--source: {} names no files", files.manifest.name);
  const auto found =
      std::ranges::find(files.sources, edited.filename(),
                        [](const NamedText& source) { return Path(source.name).filename(); });
  (found == files.sources.end() ? files.sources.front() : *found).text = read(edited);
}

Sweep sweep_of(const Results& results, const Record& record, const Arguments& arguments) {
  FamilyFiles files = results.family(record).files;
  require_kernel(parse_family(files));
  const Reader read = parse_family(files).commands ? read_text : read_edited_source;
  for (const auto& [name, value] : arguments.options) {
    if (name != "source") continue;
    if (!std::filesystem::is_directory(value)) {
      replace_source(files, value, read);
      continue;
    }
    bool any = false;
    for (NamedText& source : files.sources) {
      const Path edited = value / Path(source.name).filename();
      if (!std::filesystem::exists(edited)) continue;
      source.text = read(edited);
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

std::vector<Option> Rerun::options() {
  return {
      {"backend", "NAME", "instead of the recorded one"},
      {"timeout", "TIME", "instead of the recorded one"},
      {"source", "PATH",
       "an edited source, or a folder of them, instead of the stored one; may be repeated", true}};
}

Record Rerun::find(const Results& results, const Arguments& arguments) {
  const auto id = from_hex(arguments.operands.at(1));
  if (!id || !results.status(*id))
    fail("{}: has no trial '{}'", arguments.operands[0], arguments.operands[1]);
  return results.get(*id);
}

Rerun::Rerun(const Results& results, const Record& record, const Arguments& arguments,
             RunOptions base)
    : sweep_(sweep_of(results, record, arguments)),
      worker_({{sweep_.family.files}, options_of(results, record, arguments, std::move(base))},
              results.worker(record).device),
      references_(sweep_.family, worker_.device()) {}

std::vector<Record> Rerun::run(std::span<const Trial> trials) {
  std::vector<Task> tasks;
  for (const Trial& trial : trials) tasks.push_back({trial, references_.of(trial)});
  return worker_.run(tasks);
}

}  // namespace ksweep::cli
