#include <fcntl.h>

#include <cstdlib>
#include <map>

#include "common/family/domain_values.hpp"
#include "common/manifest/data_files.hpp"
#include "common/manifest/manifest.hpp"
#include "common/support/error.hpp"
#include "common/support/hash.hpp"
#include "common/support/parse.hpp"
#include "results/hdf5/result_file.hpp"
#include "results/hdf5/tables.hpp"
#include "results/outdated.hpp"

namespace ksweep {
namespace {

using namespace tables;

std::vector<RunInfo> read_runs(const Hdf5File& file) {
  std::vector<RunInfo> runs;
  read(file, "runs", RunRow{}, [&](const RunRow& row) { runs.push_back(row.run); });
  const auto run = [&](std::int64_t index) -> RunInfo& {
    if (index < 0 || index >= std::ssize(runs)) fail("run {} is not in /runs", index);
    return runs[static_cast<std::size_t>(index)];
  };
  const auto family = [&](std::int64_t index, const std::string& name) -> FamilyInfo& {
    auto& families = run(index).families;
    const auto found = std::ranges::find(families, name, &FamilyInfo::name);
    return found != families.end() ? *found : families.emplace_back(FamilyInfo{name, {}, {}, {}});
  };
  read(file, "devices", DeviceRow{},
       [&](const DeviceRow& row) { run(row.run).workers.push_back(row.worker); });
  read(file, "excluded", ExclusionRow{},
       [&](const ExclusionRow& row) { run(row.run).space_size.excluded.push_back(row.exclusion); });
  read(file, "parameters", ParameterRow{}, [&](const ParameterRow& row) {
    FamilyInfo& owner = family(row.run, row.family);
    (row.kind == "problem" ? owner.problem_names : owner.config_names).push_back(row.name);
  });
  read(file, "sources", SourceRow{}, [&](const SourceRow& row) {
    if (row.kind == "input") run(row.run).inputs.push_back(row.file);
    if (row.kind == "manifest") family(row.run, row.family).files.manifest = row.file;
    if (row.kind == "source") family(row.run, row.family).files.sources.push_back(row.file);
    if (row.kind == "header") family(row.run, row.family).files.headers.push_back(row.file);
  });
  DataFiles data;
  for (RunInfo& each : runs) {
    for (FamilyInfo& stored : each.families)
      restore_data(stored.files, data,
                   [&](const auto& id) { return file.read_bytes("data/" + id); });
  }
  return runs;
}

TrialId id_of(const std::string& text) {
  const auto id = from_hex(text);
  if (!id) fail("'{}' is not a trial id", text);
  return *id;
}

/// Reads `/samples` in blocks, since it may be the larger part of the file.
class SampleReader {
 public:
  explicit SampleReader(const Hdf5File& file) : file_(&file) {}

  std::vector<float> get(const SampleRange& range) {
    if (range.first < 0 || range.count < 0) fail("a row points outside /samples");
    if (!holds(range)) {
      first_ = range.first;
      block_ = file_->read_floats("samples", static_cast<std::size_t>(first_),
                                  std::max(kSamplesAtOnce, static_cast<std::size_t>(range.count)));
    }
    if (!holds(range)) fail("a row points outside /samples");
    const auto first = block_.begin() + (range.first - first_);
    return {first, first + range.count};
  }

 private:
  [[nodiscard]] bool holds(const SampleRange& range) const {
    return range.first >= first_ && range.first - first_ <= std::ssize(block_) - range.count;
  }

  const Hdf5File* file_;
  std::int64_t first_ = 0;
  std::vector<float> block_;
};

Value value_of(const ExactValueRow& row) {
  if (row.type == "real") return std::strtod(row.value.c_str(), nullptr);
  if (const auto whole = parse_integer(row.value); whole && row.type == "integer") return *whole;
  if (const auto truth = parse_boolean(row.value); truth && row.type == "boolean") return *truth;
  fail("'{}' is no value of the type '{}'", row.value, row.type);
}

void restore(TrialRow& row, const ExactValueRow& exact) {
  const auto set = [&](const std::vector<std::string>& names, Point& point) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (names[i] == exact.name) point[i] = value_of(exact);
    }
  };
  set(row.family->problem_names, row.record.trial.problem);
  set(row.family->config_names, row.record.trial.config);
}

/// Restores the types of parameters in older files. Those have no `/exact_values`, so an integer
/// among reals reads as a real. The manifest's own list of values tells which it was.
class TypesFromManifest {
 public:
  void restore(const Results& results, Record& record) try {
    const auto is_ambiguous = [](const Value& value) {
      return value.is_whole() && !value.is_integer();
    };
    Trial& trial = record.trial;
    if (std::ranges::none_of(trial.problem, is_ambiguous) &&
        std::ranges::none_of(trial.config, is_ambiguous))
      return;
    const Family& family = parsed(results.family(record));
    Scope scope(family, results.worker(record).device);
    for (std::size_t i = 0; i < family.parameters.size(); ++i) {
      Value& value =
          i < family.problem_size ? trial.problem.at(i) : trial.config.at(i - family.problem_size);
      const Parameter& parameter = family.parameters[i];
      if (is_ambiguous(value) && parameter.kind == ValueKind::any)
        value = as_listed(value, DomainValues(parameter, parameter.domain, scope));
      scope.set(i, value);
    }
  } catch (const Error&) {
    return;  // The manifest's expressions fail for this trial, so its values came from elsewhere.
  }

 private:
  static Value as_listed(const Value& value, const DomainValues& choices) {
    if (choices.is_range()) return choices.contains(value) ? Value(value.integer()) : value;
    for (std::uint64_t i = 0; i < choices.size(); ++i) {
      if (choices.at(i) == value) return choices.at(i);
    }
    return value;
  }

  const Family& parsed(const FamilyInfo& info) {
    if (!families_.contains(&info)) families_.emplace(&info, parse_family(info.files));
    return families_.at(&info);
  }

  std::map<const FamilyInfo*, Family> families_;
};

void read_trials(const Hdf5File& file, SampleReader& samples, Results& results) {
  std::unordered_map<std::string, std::string> messages;
  for (const char* table : {"failures", "notes"}) {
    read(file, table, MessageRow{}, [&](const MessageRow& row) { messages[row.id] = row.message; });
  }
  std::unordered_multimap<std::string, ExactValueRow> exact_values;
  const bool has_types = file.has_table("exact_values");
  TypesFromManifest old_types;
  if (has_types) {
    read(file, "exact_values", ExactValueRow{},
         [&](const ExactValueRow& row) { exact_values.emplace(row.id, row); });
  }
  std::map<std::string, std::set<std::string>> measurements;
  if (file.has_table("measurements")) {
    read(file, "measurements", MeasurementRow{},
         [&](const MeasurementRow& row) { measurements[row.family].insert(row.name); });
  }
  std::map<std::string, FamilyInfo> families;
  for (const RunInfo& run : results.runs()) {
    for (const FamilyInfo& family : run.families) families[family.name] = family;
  }
  for (const auto& [name, family] : families) {
    read(file, "trials/" + name, TrialRow(family, measurements[name]), [&](TrialRow& row) {
      for (auto [exact, end] = exact_values.equal_range(row.id); exact != end; ++exact)
        restore(row, exact->second);
      const auto message = messages.find(row.id);
      Record& record = row.record;
      record.trial.id = id_of(row.id);
      record.outcome.status = parse_status(row.status);
      record.outcome.message = message == messages.end() ? "" : message->second;
      record.outcome.samples_us = samples.get(row.samples);
      record.outcome.measurements = row.measurements;
      std::erase_if(record.outcome.measurements,
                    [](const Measurement& measurement) { return std::isnan(measurement.value); });
      if (!has_types) old_types.restore(results, record);
      results.add(record);
    });
  }
}

void read_finals(const Hdf5File& file, SampleReader& samples, Results& results) {
  std::map<std::int64_t, Retiming> finals;
  read(file, "finals", FinalRow{}, [&](const FinalRow& row) {
    Retiming& final = finals.try_emplace(row.final, Retiming{{}, row.finished_s, row.run, row.rank})
                          .first->second;
    final.entries.push_back({id_of(row.id), row.time_us, samples.get(row.samples), row.objective});
  });
  for (const auto& [number, final] : finals) results.add(final);
}

Results read_tables(const Hdf5File& file) {
  Results results;
  for (RunInfo& run : read_runs(file)) results.add(std::move(run));
  if (results.runs().empty()) fail("/runs is empty");
  mark_outdated(results);
  SampleReader samples(file);
  read_trials(file, samples, results);
  read_finals(file, samples, results);
  read(file, "interruptions", InterruptionRow{}, [&](const InterruptionRow& row) {
    results.add(TrialStarted{id_of(row.id), row.run, row.rank, row.finalist});
  });
  return results;
}

}  // namespace

Results read_result_file(const Path& path) {
  open_file(path, O_RDONLY);  // This gives the system's message for a missing or unreadable file.
  const Hdf5File file(path, Hdf5File::Mode::read);
  const auto version = file.read_attribute("format_version");
  if (!version) fail("{}: not a ksweep result file", path.string());
  if (*version > kFormatVersion) {
    throw NewerFormat(fmt::format("{}: has format version {}, and this ksweep reads up to {}",
                                  path.string(), *version, kFormatVersion));
  }
  try {
    return read_tables(file);
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(path.string() + ": ")) throw;
    fail("{}: the file is damaged: {}", path.string(), error.what());
  }
}

}  // namespace ksweep
