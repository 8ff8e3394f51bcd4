#include <bit>
#include <map>

#include "common/support/error.hpp"
#include "common/support/hash.hpp"
#include "common/support/statistics.hpp"
#include "common/support/text.hpp"
#include "results/hdf5/result_file.hpp"
#include "results/hdf5/tables.hpp"

namespace ksweep {
namespace {

using namespace tables;

void write_runs(Hdf5File& file, const std::vector<RunInfo>& runs) {
  std::vector<DeviceRow> devices;
  std::vector<ParameterRow> parameters;
  std::vector<SourceRow> sources;
  std::vector<ExclusionRow> exclusions;
  DataFiles data;
  for (const RunInfo& run : runs) {
    std::int64_t rank = 0;
    for (const WorkerInfo& worker : run.workers) devices.push_back({run.index, rank++, worker});
    for (const FamilyInfo& family : run.families) {
      for (const auto& name : family.problem_names)
        parameters.push_back({run.index, family.name, name, "problem"});
      for (const auto& name : family.config_names)
        parameters.push_back({run.index, family.name, name, "tune"});
      sources.push_back({run.index, family.name, "manifest", family.files.manifest});
      for (const auto& source : family.files.sources)
        sources.push_back({run.index, family.name, "source", source});
      for (const auto& header : family.files.headers)
        sources.push_back({run.index, family.name, "header", header});
      data.insert(family.files.data.begin(), family.files.data.end());
    }
    for (const NamedText& input : run.inputs) sources.push_back({run.index, "", "input", input});
    for (const Exclusion& exclusion : run.space_size.excluded)
      exclusions.push_back({run.index, exclusion});
  }
  write(file, "runs", RunRow{}, runs.size(), [&](std::size_t i) { return RunRow{runs[i]}; });
  write(file, "devices", devices);
  write(file, "parameters", parameters);
  write(file, "sources", sources);
  for (const auto& [id, content] : data) file.write_bytes("data/" + id, *content);
  write(file, "excluded", exclusions);
}

class ResultWriter {
 public:
  ResultWriter(const Results& results, const Path& path, Path published_as)
      : results_(&results),
        outdated_(results.outdated()),
        table_(results),
        file_(path, Hdf5File::Mode::create),
        published_as_(std::move(published_as)) {}

  void write_all() {
    const RunInfo& last = results_->runs().back();
    file_.write_attribute("format_version", kFormatVersion);
    file_.write_attribute("complete", last.complete ? 1 : 0);
    file_.write_attribute("seed", last.seed);
    write_runs(file_, results_->runs());
    sort_into_tables();
    write_samples();
    std::vector<MeasurementRow> measurements;
    for (const auto& [name, table] : families_) {
      const Table& rows = table;
      TrialRow row(*rows.family, results_->measurement_names(name));
      for (const Measurement& column : row.measurements)
        measurements.push_back({name, column.name});
      write(file_, "trials/" + name, row, rows.rows.size(),
            [&](std::size_t i) -> TrialRow& { return fill(row, rows.rows[i]); });
    }
    write(file_, "measurements", measurements);
    write_exact_values();
    write_messages("failures", failures_);
    write_messages("notes", notes_);
    write_finals();
    write_interruptions();
    file_.close();
  }

 private:
  struct Table {
    const FamilyInfo* family = nullptr;
    std::deque<std::uint32_t> rows;
    std::vector<unsigned> types;  ///< For each parameter, a bit for each `value_type` that it has.
  };

  static const Value& parameter(const Trial& trial, std::size_t i) {
    return i < trial.problem.size() ? trial.problem[i] : trial.config[i - trial.problem.size()];
  }

  /// The outdated trials are numbered after the current ones.
  void read(std::size_t row, Record& record) const {
    if (row < results_->size()) {
      results_->read(row, record);
    } else {
      record = results_->get(outdated_[row - results_->size()]);
    }
  }

  void sort_into_tables() {
    for (const RunInfo& run : results_->runs()) {
      for (const FamilyInfo& family : run.families) families_[family.name].family = &family;
    }
    Record record;
    for (std::size_t row = 0; row < results_->size() + outdated_.size(); ++row) {
      read(row, record);
      Table& table = families_.at(record.family);
      table.rows.push_back(static_cast<std::uint32_t>(row));
      table.types.resize(record.trial.problem.size() + record.trial.config.size());
      for (std::size_t i = 0; i < table.types.size(); ++i)
        table.types[i] |= 1U << value_type(parameter(record.trial, i));
      first_sample_.push_back(first_sample_.back() + std::ssize(record.outcome.samples_us));
      if (is_failure(record.outcome.status)) {
        failures_.push_back(row);
      } else if (!record.outcome.message.empty()) {
        notes_.push_back(row);
      }
    }
  }

  /// Writes the trials' timings and then the finals', in the order in which their rows refer to
  /// them.
  void write_samples() {
    auto total = static_cast<std::size_t>(first_sample_.back());
    for (const Retiming& final : results_->finals()) {
      for (const Retiming::Entry& entry : final.entries) total += entry.samples_us.size();
    }
    file_.create_floats("samples", total);
    std::vector<float> buffer;
    std::size_t written = 0;
    const auto append = [&](const std::vector<float>& samples) {
      buffer.insert(buffer.end(), samples.begin(), samples.end());
      if (buffer.size() < kSamplesAtOnce && written + buffer.size() < total) return;
      file_.write_floats("samples", written, buffer);
      written += buffer.size();
      buffer.clear();
    };
    Record record;
    for (std::size_t row = 0; row + 1 < first_sample_.size(); ++row) {
      read(row, record);
      append(record.outcome.samples_us);
    }
    for (const Retiming& final : results_->finals()) {
      for (const Retiming::Entry& entry : final.entries) append(entry.samples_us);
    }
  }

  /// Fills `row`, whose memory is reused for a whole table.
  TrialRow& fill(TrialRow& row, std::size_t index) const {
    read(index, row.record);
    table_.fill(row);
    row.samples = {first_sample_[index], first_sample_[index + 1] - first_sample_[index]};
    return row;
  }

  void write_exact_values() {
    std::vector<ExactValueRow> rows;
    Record record;
    for (const auto& [name, table] : families_) {
      if (std::ranges::all_of(table.types, std::has_single_bit<unsigned>)) continue;
      std::vector<std::string> names = table.family->problem_names;
      std::ranges::copy(table.family->config_names, std::back_inserter(names));
      for (const std::size_t row : table.rows) {
        read(row, record);
        for (std::size_t i = 0; i < names.size(); ++i) {
          const Value& value = parameter(record.trial, i);
          const std::size_t type = value_type(value);
          if (table.types[i] >> type == 1) continue;  // The column has its type.
          rows.push_back(
              {to_hex(record.trial.id), names[i], std::string(kValueTypes.at(type)), value.str()});
        }
      }
    }
    write(file_, "exact_values", rows);
  }

  void write_messages(const std::string& name, const std::vector<std::size_t>& rows) {
    write(file_, name, MessageRow{}, rows.size(), [&](std::size_t i) {
      Record record;
      read(rows[i], record);
      return MessageRow{to_hex(record.trial.id), std::string(name_of(record.outcome.status)),
                        record.outcome.message, replay_command(published_as_, record.trial.id)};
    });
  }

  void write_finals() {
    std::vector<FinalRow> rows;
    std::int64_t number = 0;
    SampleRange samples{first_sample_.back(), 0};
    for (const Retiming& final : results_->finals()) {
      for (const Retiming::Entry& entry : final.entries) {
        samples = {samples.first + samples.count, std::ssize(entry.samples_us)};
        rows.push_back({number, to_hex(entry.id), entry.time_us, summarise(entry.samples_us).spread,
                        final.finished_s, samples, final.run, final.rank, entry.objective});
      }
      ++number;
    }
    write(file_, "finals", rows);
  }

  void write_interruptions() {
    std::vector<InterruptionRow> rows;
    for (const auto& [id, run, rank, finalist] : results_->interruptions())
      rows.push_back({to_hex(id), run, rank, finalist});
    write(file_, "interruptions", rows);
  }

  const Results* results_;
  std::vector<TrialId> outdated_;
  TrialTable table_;
  Hdf5File file_;
  Path published_as_;
  std::map<std::string, Table> families_;
  std::vector<std::size_t> failures_, notes_;
  std::deque<std::int64_t> first_sample_{0};  ///< For each row, and then for the finals.
};

}  // namespace

void write_result_file(const Results& results, const Path& path, const Path& published_as) {
  ResultWriter(results, path, published_as).write_all();
}

std::string replay_command(const Path& result_file, TrialId id) {
  return fmt::format("ksweep replay {} {}", shell_quote(result_file.string()), to_hex(id));
}

}  // namespace ksweep
