// Exports the result file's tables of trials, with the metrics, as CSV or JSON.

#include <algorithm>

#include "common/json/json.hpp"
#include "common/support/csv.hpp"
#include "common/support/text.hpp"
#include "interop/export.hpp"
#include "results/hdf5/result_file.hpp"

namespace ksweep::interop {
namespace {

/// Each family's columns. One of ksweep's gets the prefix `ksweep.` if a parameter has its name.
std::map<std::string, std::vector<std::string>> columns_of(const ExportRequest& request) {
  if (request.family) choose_family(*request.results, request.family);
  std::map<std::string, std::vector<std::string>> columns;
  for (const auto& [name, family] : families_of(*request.results)) {
    if (request.family && name != *request.family) continue;
    std::vector<std::string>& names = columns[name] =
        TrialTable::names(info_of(family), request.results->measurement_names(name));
    const auto add = [&](const std::string& own) {
      names.push_back(std::ranges::count(names, own) > 0 ? "ksweep." + own : own);
    };
    add("family");
    for (const Derived& metric : family.metrics) add(metric.name);
    add("message");
  }
  return columns;
}

void for_each_row(const ExportRequest& request,
                  const std::function<void(const std::string& family, const Point& cells)>& take) {
  const Results& results = *request.results;
  Metrics metrics(results);
  const TrialTable table(results);
  Record record;
  const std::vector<TrialId> outdated = results.outdated();
  for (std::size_t row = 0; row < results.size() + outdated.size(); ++row) {
    if (row < results.size()) {
      results.read(row, record);
    } else {
      record = results.get(outdated[row - results.size()]);
    }
    if (request.family && record.family != *request.family) continue;
    Point cells = table.cells(record);
    cells.emplace_back(record.family);
    for (const double value : metrics.of(record)) cells.emplace_back(value);
    cells.emplace_back(record.outcome.message);
    take(record.family, cells);
  }
}

std::string csv_cell(const Value& value) {
  if (value.is_text()) return text_cell(value.text(), ',');
  return value.is_integer() || std::isfinite(value.real()) ? value.str() : "";
}

}  // namespace

/// With several families, a row is empty in the columns that only others have.
void export_csv(ExportRequest& request) {
  std::vector<std::string> header;
  std::map<std::string, std::vector<std::size_t>> positions;
  for (const auto& [family, names] : columns_of(request)) {
    for (const std::string& name : names) {
      const auto at = static_cast<std::size_t>(std::ranges::find(header, name) - header.begin());
      if (at == header.size()) header.push_back(name);
      positions[family].push_back(at);
    }
  }
  request.write(join(header, ",") + "\n");
  for_each_row(request, [&](const std::string& family, const Point& cells) {
    const std::vector<std::size_t>& own = positions.at(family);
    std::vector<std::string> line(header.size());
    for (std::size_t i = 0; i < cells.size(); ++i) line[own.at(i)] = csv_cell(cells[i]);
    request.write(join(line, ",") + "\n");
  });
}

void export_json(ExportRequest& request) {
  const auto columns = columns_of(request);
  bool first = true;
  request.write("[");
  for_each_row(request, [&](const std::string& family, const Point& cells) {
    request.write(std::exchange(first, false) ? "\n" : ",\n");
    request.write(json_text(to_json(columns.at(family), cells), -1));
  });
  request.write("\n]\n");
}

}  // namespace ksweep::interop
