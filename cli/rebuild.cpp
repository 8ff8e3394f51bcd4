#include <algorithm>

#include "cli/commands.hpp"
#include "common/support/format.hpp"
#include "results/hdf5/result_file.hpp"
#include "results/result_store.hpp"

namespace ksweep::cli {
namespace {

int rebuild(const Arguments& arguments) {
  const Path file = arguments.operands.front();
  const ResultStore store(file);
  if (!store.has_journals()) {
    fmt::print("{}: holds {}, and has no journals to add\n", file.string(),
               pluralize(read_result_file(file).size(), "trial"));
    return kExitDone;
  }
  std::vector<std::string> notes;
  const Results results = store.recover(notes);
  std::ranges::for_each(notes, print_warning);
  store.publish(results);
  store.remove_journals();
  fmt::print("{}: rebuilt with {} ({})\n", file.string(), pluralize(results.size(), "trial"),
             results.describe_counts());
  return kExitDone;
}

}  // namespace

Command rebuild_command() {
  return {"rebuild", "OUT.h5", "Bring a killed job's journals into the result file.", {}, rebuild};
}

}  // namespace ksweep::cli
