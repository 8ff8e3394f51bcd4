#include "engine/libraries.hpp"

#include "kernel_library/build/library_builder.hpp"

namespace ksweep::engine {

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
