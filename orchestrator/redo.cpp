#include "orchestrator/redo.hpp"

#include <set>

namespace ksweep::orchestrator {
namespace {

std::set<std::string> redo_values(const std::vector<NamedText>& inputs) {
  std::set<std::string> values;
  for (const auto& [name, text] : inputs) {
    if (name == "--redo") values.insert(text);
  }
  return values;
}

}  // namespace

std::int64_t start_of_redo(const Results& results, const std::vector<NamedText>& inputs) {
  const std::vector<RunInfo>& runs = results.runs();
  std::int64_t first = std::ssize(runs);
  for (auto run = runs.rbegin(); run != runs.rend() && !run->complete; ++run) {
    if (redo_values(run->inputs) == redo_values(inputs)) first = run->index;
  }
  return first;
}

void drop_for_redo(Results& results, const ResultStore& output,
                   const std::function<bool(const Record&)>& chosen, std::int64_t first_run) {
  if (output.has_journals() && !results.runs().empty()) {
    output.publish(results);
    output.remove_journals();
  }
  results = results.without(
      [&](const Record& record) { return record.run < first_run && chosen(record); });
}

}  // namespace ksweep::orchestrator
