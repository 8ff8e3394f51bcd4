#include "common/manifest/manifest.hpp"
#include "common/support/hash.hpp"
#include "common/support/text.hpp"
#include "results/hdf5/result_file.hpp"
#include "results/hdf5/tables.hpp"

namespace ksweep {
namespace {

constexpr std::string_view kOnlyInTheFile = "first_sample";

}  // namespace

TrialTable::TrialTable(const Results& results) : results_(&results) {
  for (const ProblemRanking& ranking : results_->rankings()) {
    if (const auto winner = results_->winner(ranking)) winners_.insert(winner->id);
  }
  for (const RunInfo& run : results_->runs()) {
    for (const FamilyInfo& family : run.families) {
      std::string& known = checked_against_[&family];
      try {
        known = parse_family(family.files).checked_against();
      } catch (const Error&) {
        known.clear();  // The results must be written whatever their manifest holds.
      }
    }
  }
}

void TrialTable::fill(tables::TrialRow& row) const {
  const Record& record = row.record;
  row.id = to_hex(record.trial.id);
  row.status = name_of(record.outcome.status);
  row.tflops = record.flops / record.time_us / 1e6;

  row.winner = winners_.contains(record.trial.id);
  row.outdated = results_->is_outdated(record.trial.id);
  row.outside_sweep = results_->is_outside_sweep(record.trial.id);
  const Retiming::Entry* retimed = results_->retimed(record.trial.id);
  row.final_time_us =
      retimed != nullptr && is_timed(record.outcome.status) ? retimed->time_us : NAN;
  row.backend = results_->worker(record).device.backend;
  row.device = results_->worker(record).device.name;
  row.checked_against = checked_against_.at(&results_->family(record));
  for (Measurement& cell : row.measurements) {
    const Measurement* own = find_named(record.outcome.measurements, cell.name);
    cell.value = own != nullptr ? own->value : NAN;
  }
}

std::vector<std::string> TrialTable::names(const FamilyInfo& family,
                                           const std::set<std::string>& measurements) {
  std::vector<std::string> names;
  for (const Column& column : tables::columns_of(tables::TrialRow(family, measurements))) {
    if (column.name != kOnlyInTheFile) names.push_back(column.name);
  }
  return names;
}

std::vector<Value> TrialTable::cells(const Record& record) const {
  tables::TrialRow row(results_->family(record), results_->measurement_names(record.family));
  row.record = record;
  fill(row);
  row.samples.count = std::ssize(record.outcome.samples_us);
  std::vector<Value> cells;
  bool skipped = false;  // A parameter may have the same name, so only one column is skipped.
  auto append = [&](std::string_view name, const auto& field) {
    if (name != kOnlyInTheFile || std::exchange(skipped, true)) cells.emplace_back(field);
  };
  row.columns(append);
  return cells;
}

}  // namespace ksweep
