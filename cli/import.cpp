#include <algorithm>

#include "cli/commands.hpp"
#include "cli/output_guard.hpp"
#include "common/support/error.hpp"
#include "common/support/format.hpp"
#include "common/support/text.hpp"
#include "interop/import.hpp"
#include "results/result_store.hpp"

namespace ksweep::cli {
namespace {

int import_files(const Arguments& arguments) {
  const Path file = arguments.output();
  const auto units = static_cast<std::int64_t>(arguments.count("compute-units", 0, 1));
  OutputGuard guard;
  interop::ImportedResults recorded;
  for (const std::string& path : arguments.operands) interop::import_file(path, units, recorded);
  guard.check_result_file(file);
  const Results results = recorded.take(version(), arguments.whole_command);
  std::ranges::for_each(recorded.warnings, print_warning);
  const ResultStore store(file);
  for (const Results earlier = store.load(); const RunInfo& run : earlier.runs()) {
    if (run.mode != "imported" || run.command != arguments.whole_command)
      fail("{}: holds other results; remove it, or choose another output", file.string());
  }
  store.publish(results);
  fmt::print("{}: {} of '{}' ({})\n", file.string(), pluralize(results.size(), "trial"),
             names_of(results.runs().back().families), results.describe_counts());
  return kExitDone;
}

}  // namespace

Command import_command() {
  return {"import",
          "FILE... -o OUT.h5",
          "Make a result file of Kernel Tuner caches, T4 files, or rocMLIR's .tsv and .tsv.debug.",
          {{"output,o", "OUT.h5", "the new result file"},
           {"compute-units", "N", "for rocMLIR's files without a numCU column"}},
          import_files};
}

}  // namespace ksweep::cli
