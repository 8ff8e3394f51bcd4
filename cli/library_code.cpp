#include "cli/library_code.hpp"

#include <set>

#include "analysis/families.hpp"
#include "cli/commands.hpp"
#include "common/device/header_files.hpp"
#include "common/process/cores.hpp"
#include "common/support/text.hpp"
#include "kernel_library/selector.hpp"
#include "orchestrator/space/default_configs.hpp"
#include "rank_worker/supervisor/builder.hpp"

namespace ksweep::cli {
namespace {

constexpr double kBuildPollS = 0.02;

/// Returns the compiler's identity.
std::string compile(DeviceLibrary& library, const RunOptions& options) {
  worker::Builder builder(library.families, library.device.backend, options);
  const Cores cores = allowed_cores();
  builder.set_target(library.device.arch, cores.size(), cores);
  std::vector<std::shared_ptr<worker::Build>> builds;
  builds.reserve(library.codes.size());
  for (const DeviceLibrary::CodeObject& code : library.codes)
    builds.push_back(builder.kernel(code.family, code.spec));
  for (std::size_t i = 0; i < builds.size(); ++i) {
    for (builder.step(); !builds[i]->result; builder.step()) {
      std::vector<pollfd> descriptors;
      builder.pool().watch(descriptors);
      wait_for(descriptors, kBuildPollS);
    }
    library.codes[i].binary = builds[i]->binary();
    if (library.codes[i].binary.status != Status::built)
      fail("a winner no longer builds: {}", library.codes[i].binary.message);
  }
  builder.finish();
  return builder.pool().toolchain();
}

/// Empty if the build read only what the trial's rank had read.
std::string unknown_header(const Binary& binary, const std::vector<Header>& recorded) {
  std::string unknown;
  for (const Header& header : binary.headers) {
    const Header* then = find_named(recorded, header.name);
    if (then == nullptr) unknown = header.name;
    if (then != nullptr && then->hash != header.hash)
      fail(
          "the header {} has changed since the winners passed; put it back, or run the sweep "
          "again with --allow-changed",
          header.name);
  }
  return unknown;
}

/// Why the shelf's code may not be the very code that passed; empty if it is.
std::string doubt_about(const DeviceLibrary& library, const Results& results,
                        const std::string& compiler) {
  Selector selector(library);
  std::set<std::pair<std::size_t, std::string_view>> seen;
  std::string doubt;
  for (const DeviceLibrary::Entry& entry : library.entries) {
    const Selection selection = selector.apply(entry, entry.problem);
    const std::string& toolchain = results.worker(results.get(selection.trial.id)).toolchain;
    const std::vector<Header> recorded = headers_of(library.families[entry.family].name, toolchain);
    for (const DeviceLibrary::CodeObject* code : selection.codes) {
      if (const std::string name = unknown_header(code->binary, recorded); !name.empty())
        doubt = "the result file has no record of the header " + name;
    }
    if (!seen.emplace(entry.family, toolchain).second) continue;
    if (const auto name = changed_header(recorded)) doubt = "the header " + *name + " has changed";
    if (compiler_of(toolchain) != compiler)
      doubt = "this is not the compiler that the kernels were tuned with";
  }
  return doubt;
}

void check_again(const DeviceLibrary& library, RunOptions options, const std::string& doubt) {
  options.samples = options.min_samples = 1;
  std::unique_ptr<LocalWorker> worker;
  try {
    worker = worker_for(library, options);
  } catch (const Error& error) {
    fail("{}, so the winners must be checked again, on {}: {}", doubt, library.device.model(),
         error.what());
  }
  print_warning(doubt + ", so the winners are checked again");
  std::deque<orchestrator::DefaultConfigs> references;
  for (const Family& family : library.families) references.emplace_back(family, library.device);
  std::vector<Task> tasks;
  for (const DeviceLibrary::Entry& entry : library.entries) {
    const Trial trial = make_trial(library.families[entry.family], entry.problem, entry.config);
    tasks.push_back({trial, references[entry.family].of(trial), NAN, entry.family});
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

}  // namespace

void fill_in_code(DeviceLibrary& library, const Results& results, const RunOptions& options) {
  const std::string compiler = compile(library, options);
  if (const std::string doubt = doubt_about(library, results, compiler); !doubt.empty())
    check_again(library, options, doubt);
}

std::unique_ptr<LocalWorker> worker_for(const DeviceLibrary& library, RunOptions options) {
  options.backend = library.device.backend;
  options.arch = library.device.backend == "host" ? library.device.arch : "";
  options.warm = library.mode == "warm";
  Setup setup{.families = {}, .options = std::move(options)};
  for (const Family& family : library.families) setup.families.push_back(family.files);
  for (const DeviceLibrary::CodeObject& code : library.codes)
    setup.prebuilt.push_back({code.family, code.spec, code.binary});
  auto worker = std::make_unique<LocalWorker>(std::move(setup), library.device);
  if (worker->device().model() != library.device.model())
    fail("this device is {}", worker->device().model());
  return worker;
}

}  // namespace ksweep::cli
