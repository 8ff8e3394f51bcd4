#include "engine/libraries.hpp"

#include "analysis/families.hpp"
#include "common/device/header_files.hpp"
#include "common/process/event_loop.hpp"
#include "common/support/format.hpp"
#include "engine/run_summary.hpp"
#include "kernel_library/build/library_builder.hpp"
#include "rank_worker/supervisor/builder.hpp"

namespace ksweep::engine {
namespace {

/// Fills in the library's binaries, and returns the compiler's identity.
std::string compile(DeviceLibrary& library, const RunOptions& options) {
  worker::Builder builder(library.families, library.device.backend, options);
  const Cores cores = allowed_cores();
  builder.set_target(library.device.arch, cores.size(), cores);
  std::vector<std::shared_ptr<worker::Build>> builds;
  for (const DeviceLibrary::CodeObject& code : library.codes)
    builds.push_back(builder.kernel(code.family, code.spec));
  for (std::size_t i = 0; i < builds.size(); ++i) {
    EventLoop(&builder.pool()).run_until([&] {
      builder.step();
      return builds[i]->result.has_value();
    });
    const Binary& binary = library.codes[i].binary = builds[i]->binary();
    if (binary.status != Status::built) fail("a winner no longer builds: {}", binary.message);
  }
  builder.finish();
  return builder.toolchain();
}

/// Returns a header that the binary was built from and that is not among the recorded ones, or an
/// empty name. Throws if a recorded header has changed.
std::string unrecorded_header(const Binary& binary, const std::vector<Header>& recorded) {
  std::string unrecorded;
  for (const Header& header : binary.headers) {
    const Header* known = find_named(recorded, header.name);
    if (known == nullptr) unrecorded = header.name;
    if (known != nullptr && known->hash != header.hash)
      fail(
          "the header {} has changed since the winners passed; put it back, or run the sweep "
          "again with --allow-changed",
          header.name);
  }
  return unrecorded;
}

/// Empty if the library's code is certainly the code that passed.
std::string why_code_may_differ(const DeviceLibrary& library, const Results& results,
                                const std::string& compiler) {
  Selector selector(library);
  std::set<std::pair<std::size_t, std::string_view>> seen;
  std::string why;
  for (const DeviceLibrary::Entry& entry : library.entries) {
    const Selection selection = selector.apply(entry, entry.problem);
    const std::string& toolchain = results.worker(results.get(selection.trial.id)).toolchain;
    const std::vector<Header> recorded = headers_of(library.families[entry.family].name, toolchain);
    for (const DeviceLibrary::CodeObject* code : selection.codes) {
      if (const std::string name = unrecorded_header(code->binary, recorded); !name.empty())
        why = "the result file has no record of the header " + name;
    }
    if (!seen.emplace(entry.family, toolchain).second) continue;
    if (const auto name = changed_header(recorded)) why = "the header " + *name + " has changed";
    if (compiler_of(toolchain) != compiler)
      why = "this is not the compiler that the kernels were tuned with";
  }
  return why;
}

void check_winners_again(const DeviceLibrary& library, RunOptions options, const std::string& why,
                         const Warn& warn) {
  options.samples = options.min_samples = 1;
  std::optional<LocalWorker> worker;
  try {
    worker.emplace(library, options);
  } catch (const Error& error) {
    fail("{}, so the winners must be checked again, on {}: {}", why, library.device.model(),
         error.what());
  }
  warn(why + ", so the winners are checked again");
  std::vector<Task> tasks;
  for (const DeviceLibrary::Entry& entry : library.entries) {
    const Trial trial = make_trial(library.families[entry.family], entry.problem, entry.config);
    tasks.push_back(worker->task_for(trial, entry.family));
  }
  const std::vector<Record> records = worker->run(tasks);
  for (std::size_t i = 0; i < records.size(); ++i) {
    const Outcome& outcome = records[i].outcome;
    if (outcome.status == Status::pass) continue;
    fail("the winner of {} no longer passes, but ends as {}: {}",
         short_form(library.families[tasks[i].family], tasks[i].trial.problem),
         name_of(outcome.status), split(outcome.message, '\n').front());
  }
}

void warn_of_lost_problems(const DeviceLibrary& library, const Path& root, const Warn& warn) try {
  const std::optional<DeviceLibrary> old = device_library_at(root, library.device);
  if (!old) return;
  std::set<std::uint64_t> lost;
  for (const DeviceLibrary::Entry& entry : old->entries) lost.insert(hash_point(entry.problem));
  for (const DeviceLibrary::Entry& entry : library.entries) lost.erase(hash_point(entry.problem));
  if (lost.empty()) return;
  warn(fmt::format("{} loses {}; 'ksweep library merge' adds to a library", root.string(),
                   pluralize(lost.size(), "earlier problem")));
} catch (const Error& error) {
  warn(fmt::format("replacing what cannot be read: {}", error.what()));
}

}  // namespace

std::vector<DeviceLibrary> build_libraries(const Results& results, const Path& root,
                                           const RunOptions& options, const Warn& warn) {
  const TuneSummary tuning(results, default_configs());
  std::vector<DeviceLibrary> libraries;
  std::vector<std::string> left_out;
  for (const TuneSummary::Device& device : tuning.devices) {
    DeviceLibrary library = library_from_results(results, device, left_out);
    if (library.entries.empty() && library.replacements.empty()) continue;
    const std::string compiler = compile(library, options);
    if (const std::string why = why_code_may_differ(library, results, compiler); !why.empty())
      check_winners_again(library, options, why, warn);
    libraries.push_back(std::move(library));
  }
  std::map<std::string, std::size_t> reasons;
  for (const std::string& reason : left_out) ++reasons[reason];
  for (const auto& [reason, count] : reasons)
    warn(fmt::format("left out {}: {}", pluralize(count, "problem"), reason));
  for (const DeviceLibrary& library : libraries) warn_of_lost_problems(library, root, warn);
  return libraries;
}

std::vector<DeviceLibrary> merge_libraries(std::span<const std::string> folders, const Path& root) {
  std::deque<DeviceLibrary> all;
  std::map<std::string, std::vector<const DeviceLibrary*>> by_model;
  for (const std::string& folder : folders) {
    for (DeviceLibrary& library : read_library(folder)) {
      const DeviceLibrary& kept = all.emplace_back(std::move(library));
      by_model[kept.device.model()].push_back(&kept);
    }
  }
  std::vector<DeviceLibrary> merged;
  for (auto& [model, libraries] : by_model) {
    if (auto old = device_library_at(root, libraries.front()->device))
      libraries.insert(libraries.begin(), &all.emplace_back(std::move(*old)));
    merged.push_back(merge_device_libraries(libraries));
  }
  return merged;
}

bool KernelCheck::failed() const {
  // Nobody chose a problem in between, so its check may prove nothing even if the kernel is right.
  const bool excused =
      record.outcome.status == Status::unchecked && selection.match != Selection::Match::exact;
  return record.outcome.status != Status::pass && !excused;
}

RunOptions verification_options() {
  RunOptions options;
  options.samples = 36;
  options.seed = 1;  // The inputs then differ from those of a tune.
  return options;
}

std::vector<KernelCheck> verify_library(const DeviceLibrary& library, LocalWorker& worker,
                                        std::size_t between) {
  Selector selector(library);
  std::vector<KernelCheck> checks;
  for (const DeviceLibrary::Entry& entry : library.entries) {
    Selection selection = selector.apply(entry, entry.problem);
    if (selection.entry == nullptr) fail("the library is damaged: an entry has no code object");
    selection.match = Selection::Match::exact;
    checks.push_back({std::move(selection)});
  }
  for (Selection& selection : shapes_between(library, selector, between))
    checks.push_back({std::move(selection)});
  // Each check has a task, and a second one for the default config if that is another config.
  std::vector<Task> tasks;
  std::vector<std::size_t> first_tasks{0};
  for (const KernelCheck& check : checks) {
    const Task task = worker.task_for(check.selection.trial, check.selection.entry->family);
    const Trial by_default =
        make_trial(library.families[task.family], task.trial.problem, task.reference_config);
    tasks.push_back(task);
    if (by_default.config != task.trial.config)
      tasks.push_back(worker.task_for(by_default, task.family));
    first_tasks.push_back(tasks.size());
  }
  const std::vector<Record> records = worker.run(tasks);
  for (std::size_t i = 0; i < checks.size(); ++i) {
    checks[i].record = records[first_tasks[i]];
    checks[i].default_us = records[first_tasks[i + 1] - 1].time_us;
  }
  return checks;
}

}  // namespace ksweep::engine
