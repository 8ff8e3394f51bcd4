#include <algorithm>

#include "analysis/families.hpp"
#include "analysis/summary.hpp"
#include "cli/commands.hpp"
#include "common/device/header_files.hpp"
#include "common/support/format.hpp"
#include "engine/libraries.hpp"
#include "engine/load_sweep.hpp"

namespace ksweep::cli {
namespace {

constexpr std::size_t kShapesBetween = 16;
/// A kernel counts as slower beyond this ratio, which is more than times vary from run to run.
constexpr double kSlower = 1.05;

Json check_json(const DeviceLibrary& library, const engine::KernelCheck& check) {
  const FamilyInfo family = info_of(library.families[check.selection.entry->family]);
  return {{"device", library.device.model()},
          {"family", family.name},
          {"problem", to_json(family.problem_names, check.record.trial.problem)},
          {"match", check.selection.match_name()},
          {"status", name_of(check.record.outcome.status)},
          {"checked_against", library.families[check.selection.entry->family].checked_against()},
          {"message", check.record.outcome.message},
          {"time_us", check.record.time_us},
          {"default_us", check.default_us}};
}

void print_checks(const DeviceLibrary& library, const std::vector<engine::KernelCheck>& checks) {
  std::vector<std::vector<std::string>> rows{
      {"match", "status", "time_us", "default_us", "gain", "problem"}};
  std::string failures;
  std::size_t passed = 0;
  std::size_t slower = 0;
  double all_default_us = 0;
  double all_tuned_us = 0;
  for (const auto& [selection, record, default_us] : checks) {
    const std::string problem =
        short_form(library.families[selection.entry->family], record.trial.problem);
    const std::string status(name_of(record.outcome.status));
    if (record.outcome.status == Status::pass) ++passed;
    if (record.outcome.status != Status::pass)
      failures += fmt::format("  {}: {}\n    | {}\n", status, problem,
                              split(record.outcome.message, '\n').front());
    if (record.time_us > kSlower * default_us) ++slower;
    if (selection.match == Selection::Match::exact && record.time_us > 0 && default_us > 0) {
      all_default_us += selection.entry->calls * default_us;
      all_tuned_us += selection.entry->calls * record.time_us;
    }
    rows.push_back({std::string(selection.match_name()), status, number_cell(record.time_us),
                    number_cell(default_us), number_cell(default_us / record.time_us), problem});
  }
  fmt::print("{}{}\n{}{}  {} of {} pass: {} and {} in between\n  {}\n", library.device.model(),
             cpu_times_note(library.device), format_table(rows), failures, passed, checks.size(),
             pluralize(library.entries.size(), "tuned problem"),
             checks.size() - library.entries.size(), describe_checks(library.families));
  if (all_tuned_us > 0)
    fmt::print("  Over the calls, a gain of {}x on the default; {} over 5% slower than that\n",
               number_cell(all_default_us / all_tuned_us), pluralize(slower, "kernel"));
}

int verify(const Arguments& arguments) {
  const std::size_t between = arguments.count("between", kShapesBetween, 0);
  RunOptions options = engine::verification_options();
  apply_run_options(options, arguments.options);
  Json json = Json::array();
  std::vector<std::string> without_device;
  bool failed = false;
  const std::vector<DeviceLibrary> libraries = read_library(arguments.operands.front());
  for (const DeviceLibrary& library : libraries) {
    for (const DeviceLibrary::CodeObject& code : library.codes) {
      const auto header = changed_header(code.binary.headers);
      if (!header) continue;
      print_warning("the header " + *header +
                    " is missing or has changed since the library was built; "
                    "its kernels are as they were, but the reference is built anew");
      break;
    }
    std::optional<engine::LocalWorker> worker;
    try {
      worker.emplace(library, options);
    } catch (const Error& error) {
      without_device.push_back(
          fmt::format("cannot check the kernels for {}: {}", library.device.model(), error.what()));
      continue;
    }
    const auto checks = engine::verify_library(library, *worker, between);
    failed = failed || std::ranges::any_of(checks, &engine::KernelCheck::failed);
    for (const engine::KernelCheck& check : checks) json.push_back(check_json(library, check));
    if (!arguments.has("json")) print_checks(library, checks);
  }
  if (without_device.size() == libraries.size()) fail("{}", join(without_device, "; "));
  std::ranges::for_each(without_device, print_warning);
  if (arguments.has("json")) print_json(json);
  return failed ? kExitFailed : kExitDone;
}

}  // namespace

Command library_verify_command() {
  return {"library verify",
          "DIR",
          "Check a library's kernels again, and time them beside the default config.",
          {{"between", "N", "also check this many shapes between the tuned ones (default: 16)"},
           run_option("timeout"),
           run_option("binary-cache"),
           kJsonOption},
          verify};
}

}  // namespace ksweep::cli
