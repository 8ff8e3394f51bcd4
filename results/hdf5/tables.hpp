#pragma once

// The tables of a result file, format version 1; docs/results.md describes them for readers.
// Each row type lists its columns once, in `columns`, which serves both writing and reading.
//
// A reader ignores the columns that it does not know, and leaves a field at its default if the file
// lacks its column. So a new column needs no new format version.

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <type_traits>

#include "common/protocol/record.hpp"
#include "results/hdf5/hdf5_file.hpp"

namespace ksweep::tables {

inline constexpr std::int64_t kFormatVersion = 1;

inline constexpr std::size_t kSamplesAtOnce = 1U << 20U;

/// Text of any length, stored as a variable-length string.
struct LongText {
  std::string* text;
};

/// Where a row's timings are in `/samples`.
struct SampleRange {
  std::int64_t first = 0;
  std::int64_t count = 0;

  void columns(auto& visit) {
    visit("first_sample", first);
    visit("samples", count);
  }
};

/// A row of `/trials/<family>`.
struct TrialRow {
  TrialRow(const FamilyInfo& of, const std::set<std::string>& measurement_names) : family(&of) {
    for (const std::string& name : measurement_names) measurements.push_back({name});
    record.family = of.name;
    record.trial.problem.resize(of.problem_names.size());
    record.trial.config.resize(of.config_names.size());
  }

  const FamilyInfo* family;
  Record record;
  std::string id, status, backend, device, checked_against;
  double tflops = NAN, final_time_us = NAN;
  bool winner = false, outdated = false, outside_sweep = false;
  SampleRange samples;
  std::vector<Measurement> measurements;  ///< All of the family's; NaN where this trial has none.

  void columns(auto& visit) {
    visit("id", id);
    visit("status", status);
    visit("time_us", record.time_us);
    visit("tflops", tflops);
    visit("rank", record.rank);
    for (std::size_t i = 0; i < family->problem_names.size(); ++i) {
      visit(family->problem_names[i], record.trial.problem.at(i));
    }
    for (std::size_t i = 0; i < family->config_names.size(); ++i) {
      visit(family->config_names[i], record.trial.config.at(i));
    }
    visit("winner", winner);
    visit("final_time_us", final_time_us);
    visit("spread", record.spread);
    samples.columns(visit);
    visit("launch_us", record.outcome.launch_us);
    visit("flaky", record.outcome.flaky);
    visit("max_error", record.outcome.max_error);
    visit("error_ratio", record.outcome.error_ratio);
    visit("flops", record.flops);
    visit("registers", record.resources.registers);
    visit("spill_bytes", record.resources.spill_bytes);
    visit("shared_bytes", record.resources.shared_bytes);
    visit("build_s", record.build_s);
    visit("cached", record.cached);
    visit("run_s", record.run_s);
    visit("finished_s", record.finished_s);
    visit("backend", backend);
    visit("device", device);
    visit("run", record.run);
    visit("outdated", outdated);
    visit("outside_sweep", outside_sweep);
    for (auto& measurement : measurements) visit(measurement.name, measurement.value);
    // Add new columns here, where they cannot take the name of a stored measurement.
    visit("checked_against", checked_against);
    // Only a vendor's algorithms have these.
    if (family->config_names == std::vector<std::string>{"ALGORITHM"})
      visit("proposals", record.outcome.proposals);
  }
};

/// The types of parameters' values. A column of `/trials` has the last one that any value has.
inline constexpr std::array<std::string_view, 4> kValueTypes{"boolean", "integer", "real", "text"};

inline std::size_t value_type(const Value& value) {
  if (value.is_integer()) return value.is_bool() ? 0 : 1;
  return value.is_number() ? 2 : 3;
}

/// A parameter's value whose type differs from that of its column in `/trials`, such as an integer
/// among reals. Older files lack this table.
struct ExactValueRow {
  std::string id, name, type, value;

  void columns(auto& visit) {
    visit("id", id);
    visit("name", name);
    visit("type", type);
    visit("value", value);
  }
};

/// A row of `/failures`, or of `/notes`, which has the messages of trials that did not fail.
struct MessageRow {
  std::string id, status, message, command;

  void columns(auto& visit) {
    visit("id", id);
    visit("status", status);
    visit("message", LongText{&message});
    visit("command", LongText{&command});
  }
};

struct FinalRow {
  std::int64_t final = 0;  ///< Rows with the same number were timed together.
  std::string id;
  double time_us = NAN, spread = NAN, finished_s = 0;
  SampleRange samples;
  std::int64_t run = 0, rank = 0;
  double objective = NAN;

  void columns(auto& visit) {
    visit("final", final);
    visit("id", id);
    visit("time_us", time_us);
    visit("spread", spread);
    samples.columns(visit);
    visit("finished_s", finished_s);
    visit("run", run);
    visit("rank", rank);
    visit("objective", objective);
  }
};

struct InterruptionRow {
  std::string id;
  std::int64_t run = 0, rank = 0;
  bool finalist = false;

  void columns(auto& visit) {
    visit("id", id);
    visit("run", run);
    visit("rank", rank);
    visit("finalist", finalist);
  }
};

struct RunRow {
  RunInfo run;

  void columns(auto& visit) {
    visit("run", run.index);
    visit("version", run.version);
    visit("command", LongText{&run.command});
    visit("started", run.started);
    visit("elapsed_s", run.elapsed_s);
    visit("complete", run.complete);
    visit("strategy", run.strategy);
    visit("seed", run.seed);
    visit("mode", run.mode);
    visit("retry", run.retry);
    visit("budget_s", run.budget_s);
    visit("timeout_s", run.timeout_s);
    visit("build_timeout_s", run.build_timeout_s);
    visit("points", run.space_size.valid);
    visit("points_exact", run.space_size.exact);
    visit("objective", LongText{&run.objective});
  }
};

struct DeviceRow {
  std::int64_t run = 0, rank = 0;
  WorkerInfo worker;

  void columns(auto& visit) {
    DeviceFacts& device = worker.device;  // NOLINT(misc-const-correctness): readers write it.
    visit("run", run);
    visit("rank", rank);
    visit("host", worker.host);
    visit("backend", device.backend);
    visit("name", device.name);
    visit("arch", device.arch);
    visit("address", device.address);
    visit("uuid", device.uuid);
    visit("driver", device.driver);
    visit("toolchain", LongText{&worker.toolchain});
    visit("compilers", worker.compilers);
    visit("retired", LongText{&worker.retired});
    visit("compute_capability", device.compute_capability);
    visit("compute_units", device.compute_units);
    visit("wave_size", device.wave_size);
    visit("max_block_size", device.max_block_size);
    visit("max_shared_bytes", device.max_shared_bytes);
    visit("memory_bytes", device.memory_bytes);
    visit("cache_bytes", device.cache_bytes);
    visit("clock_khz", device.clock_khz);
  }
};

struct ParameterRow {
  std::int64_t run = 0;
  std::string family, name;
  std::string kind;  ///< `problem` or `tune`.

  void columns(auto& visit) {
    visit("run", run);
    visit("family", family);
    visit("name", name);
    visit("kind", kind);
  }
};

/// Says that a family's trials have a column for this measurement. Older files lack this table.
struct MeasurementRow {
  std::string family, name;

  void columns(auto& visit) {
    visit("family", family);
    visit("name", name);
  }
};

struct SourceRow {
  std::int64_t run = 0;
  std::string family;
  std::string kind;  ///< `manifest`, `source`, `header` or `input`.
  NamedText file;

  void columns(auto& visit) {
    visit("run", run);
    visit("family", family);
    visit("kind", kind);
    visit("name", LongText{&file.name});
    visit("text", LongText{&file.text});
  }
};

struct ExclusionRow {
  std::int64_t run = 0;
  Exclusion exclusion;

  void columns(auto& visit) {
    visit("run", run);
    visit("constraint", LongText{&exclusion.constraint});
    visit("points", exclusion.points);
  }
};

/// A column whose name an earlier one has taken, such as a parameter, gets the prefix `ksweep.`.
template <class Row>
std::vector<Column> columns_of(Row row) {
  std::vector<Column> columns;
  auto declare = [&]<class T>(std::string name, const T& /*field*/) {
    using enum Column::Type;
    while (std::ranges::count(columns, name, &Column::name) != 0) name.insert(0, "ksweep.");
    // NOLINTNEXTLINE(misc-const-correctness): it is written for most types.
    Column& column = columns.emplace_back(Column{std::move(name)});
    if constexpr (std::is_same_v<T, std::int64_t>) column.type = integer;
    if constexpr (std::is_same_v<T, double>) column.type = real;
    if constexpr (std::is_same_v<T, std::string>) column.type = text;
    if constexpr (std::is_same_v<T, LongText>) column.type = long_text;
  };
  row.columns(declare);
  return columns;
}

/// Writes a table of `count` rows, where `make(i)` gives row i.
template <class Row>
void write(Hdf5File& file, const std::string& name, const Row& blank, std::size_t count,
           auto make) {
  file.write_table(name, columns_of(blank), count, [&](std::size_t i, std::vector<Value>& cells) {
    auto append = [&]<class T>(std::string_view /*name*/, const T& field) {
      if constexpr (std::is_same_v<T, LongText>) {
        cells.emplace_back(*field.text);
      } else {
        cells.emplace_back(field);
      }
    };
    make(i).columns(append);
  });
}

template <class Row>
void write(Hdf5File& file, const std::string& name, const std::vector<Row>& rows) {
  write(file, name, Row{}, rows.size(), [&](std::size_t i) { return rows[i]; });
}

/// Calls `take` for each row. A field whose column is missing keeps its value from `row`, except
/// that a trial's parameters are required.
template <class Row>
void read(const Hdf5File& file, const std::string& name, Row row, auto take) {
  const std::vector<Column> known = columns_of(row);
  std::vector<Column> stored;
  std::vector<char> is_stored;
  auto look_up = [&]<class T>(std::string_view /*name*/, const T& /*field*/) {
    const Column& column = known[is_stored.size()];
    is_stored.push_back(std::is_same_v<T, Value> || file.has_column(name, column.name) ? 1 : 0);
    if (is_stored.back() != 0) stored.push_back(column);
  };
  row.columns(look_up);
  file.read_table(name, stored, [&](std::span<const Value> cells) {
    auto next = cells.begin();
    auto present = is_stored.begin();
    auto assign = [&](std::string_view /*name*/, auto&& field) {
      using T = std::remove_cvref_t<decltype(field)>;
      if (*present++ == 0) return;
      const Value& cell = *next++;
      if constexpr (std::is_same_v<T, Value>) field = cell;
      if constexpr (std::is_same_v<T, bool>) field = cell.truthy();
      if constexpr (std::is_same_v<T, std::int64_t>) field = cell.integer();
      if constexpr (std::is_same_v<T, double>) field = cell.real();
      if constexpr (std::is_same_v<T, std::string>) field = cell.text();
      if constexpr (std::is_same_v<T, LongText>) *field.text = cell.text();
    };
    row.columns(assign);
    take(row);
  });
}

}  // namespace ksweep::tables
