// CSV and JSON: the columns of the result file's tables of trials, and the metrics.

#include <algorithm>

#include "analysis/export/export.hpp"
#include "common/formats/json.hpp"
#include "common/store/result_file.hpp"
#include "common/support/cells.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

using Row = std::function<void(std::span<const std::string> names, std::span<const Value> cells)>;

void for_each_row(const Export& job, const Row& take) {
  const Results& results = *job.results;
  if (job.family) choose_family(results, job.family);
  Metrics metrics(results);
  TrialTable table(results);
  std::map<std::string, std::vector<std::string>> names_of_family;
  for (std::size_t row = 0; row < results.size(); ++row) {
    const Record record = results.at(row);
    if (job.family && record.family != *job.family) continue;
    std::vector<std::string>& names = names_of_family[record.family];
    if (names.empty()) {
      names = TrialTable::names(results.family(record));
      const auto add = [&](const std::string& name) {
        names.push_back(std::ranges::count(names, name) > 0 ? "ksweep." + name : name);
      };
      add("family");
      for (const Derived& metric : metrics.family(record.family).metrics) add(metric.name);
      add("message");
    }
    std::vector<Value> cells = table.cells(record);
    cells.emplace_back(record.family);
    for (const double value : metrics.of(record)) cells.emplace_back(value);
    cells.emplace_back(record.outcome.message);
    take(names, cells);
  }
}

std::string csv_cell(const Value& value) {
  if (value.is_text()) return text_cell(value.text(), ',');
  return value.is_integer() || std::isfinite(value.real()) ? value.str() : "";
}

}  // namespace

/// With several families, a row is empty in the columns that only others have.
void export_csv(Export& job) {
  std::vector<std::string> header;
  std::map<const std::string*, std::vector<std::size_t>> positions;
  const auto place = [&](std::span<const std::string> names) -> const std::vector<std::size_t>& {
    std::vector<std::size_t>& own = positions[names.data()];
    for (const std::string& name : names.subspan(own.size())) {
      own.push_back(static_cast<std::size_t>(std::ranges::find(header, name) - header.begin()));
      if (own.back() == header.size()) header.push_back(name);
    }
    return own;
  };
  if (!job.family && families_of(*job.results).size() > 1)
    for_each_row(job, [&](auto names, auto /*cells*/) { place(names); });
  positions.clear();
  for_each_row(job, [&](std::span<const std::string> names, std::span<const Value> cells) {
    const bool first = positions.empty();
    const std::vector<std::size_t>& own = place(names);
    if (first) job.write(join(header, ",") + "\n");
    std::vector<std::string> line(header.size());
    for (std::size_t i = 0; i < cells.size(); ++i) line[own[i]] = csv_cell(cells[i]);
    job.write(join(line, ",") + "\n");
  });
}

void export_json(Export& job) {
  bool first = true;
  job.write("[");
  for_each_row(job, [&](std::span<const std::string> names, std::span<const Value> cells) {
    job.write(std::exchange(first, false) ? "\n" : ",\n");
    job.write(json_text(to_json(names, {cells.begin(), cells.end()}), -1));
  });
  job.write("\n]\n");
}

}  // namespace ksweep
