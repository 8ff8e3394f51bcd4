#include "cli/rerun.hpp"

#include <algorithm>

#include "common/formats/manifest.hpp"
#include "common/formats/sweep_file.hpp"
#include "common/process/child.hpp"
#include "common/support/hash.hpp"
#include "common/support/text.hpp"

namespace ksweep::cli {
namespace {

constexpr double kTickS = 0.02;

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

template <class Message>
Message Rerun::await() {
  while (true) {
    for (worker_.step(); !inbox_.empty();) {
      FromWorker message = std::move(inbox_.front());
      inbox_.pop_front();
      if (const auto* trouble = std::get_if<Trouble>(&message)) throw Error(trouble->message);
      if (const auto* retired = std::get_if<Retired>(&message))
        fail("the device cannot be used: {}", retired->message);
      if (auto* wanted = std::get_if<Message>(&message)) return std::move(*wanted);
    }
    std::vector<pollfd> descriptors;
    worker_.watch(descriptors);
    wait_for(descriptors, kTickS);
  }
}

Rerun::Rerun(const Results& results, const Record& record, const Arguments& arguments,
             RunOptions base)
    : sweep_(sweep_of(results, record, arguments)),
      worker_([this](const FromWorker& message) { inbox_.push_back(message); }) {
  worker_.handle(
      Setup{sweep_.family.files, options_of(results, record, arguments, std::move(base))});
  const auto hello = await<Hello>();
  const DeviceFacts& recorded = results.worker(record).device;
  const auto best = std::ranges::max_element(hello.devices, {}, [&](const DeviceFacts& device) {
    return std::pair(device.model() == recorded.model(), device.identity() == recorded.identity());
  });
  device_ = *best;
  references_ = std::make_unique<ReferenceConfigs>(sweep_.family, device_);
  worker_.handle(Start{{.device = static_cast<std::size_t>(best - hello.devices.begin()),
                        .compilers = std::ssize(hello.cores)}});
}

std::vector<Record> Rerun::run(std::span<const Trial> trials) {
  Batch batch;
  for (const Trial& trial : trials) batch.tasks.push_back({trial, references_->of(trial)});
  worker_.handle(std::move(batch));
  std::vector<Record> records(trials.size());
  for (std::size_t left = trials.size(); left > 0; --left) {
    auto record = await<Record>();
    const auto position = std::ranges::find(trials, record.trial.id, &Trial::id) - trials.begin();
    records.at(static_cast<std::size_t>(position)) = std::move(record);
  }
  return records;
}

}  // namespace ksweep::cli
