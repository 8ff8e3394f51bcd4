#include "cli/commands.hpp"
#include "common/support/format.hpp"
#include "results/hdf5/result_file.hpp"
#include "results/result_store.hpp"

namespace ksweep::cli {
namespace {

int rebuild(const Arguments& arguments) {
  const Path file = arguments.operands.front();
  const ResultStore output(file);
  if (!output.has_journals()) {
    fmt::print("{}: holds {}, and has no journals to add\n", file.string(),
               pluralize(read_result_file(file).size(), "trial"));
    return kExitDone;
  }
  std::vector<std::string> notes;
  const Results results = output.recover(notes);
  for (const std::string& note : notes) print_warning(note);
  output.publish(results);
  output.remove_journals();
  fmt::print("{}: rebuilt with {} ({})\n", file.string(), pluralize(results.size(), "trial"),
             results.describe_counts());
  return kExitDone;
}

}  // namespace

Command rebuild_command() {
  return {"rebuild", "OUT.h5", 1, 1, "Bring a killed job's journals into the result file.",
          {},        rebuild};
}

}  // namespace ksweep::cli
