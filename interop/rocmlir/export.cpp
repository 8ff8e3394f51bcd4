#include <algorithm>

#include "analysis/winners.hpp"
#include "common/support/csv.hpp"
#include "common/support/format.hpp"
#include "common/support/text.hpp"
#include "common/sweep/instance_list.hpp"
#include "interop/export.hpp"
#include "interop/rocmlir/tables.hpp"

namespace ksweep::interop {
namespace {

using rocmlir::Column;

/// The order of a canonical problem line, which is the key of rocMLIR's tuning database.
constexpr std::string_view kFlagOrder =
    "t out_datatype transA transB transQ transK transV transO causal return_lse split_kv "
    "sliding_window_look_back g m n k seq_len_q seq_len_k num_heads_q num_heads_kv head_dim_qk "
    "head_dim_v with-attn-scale with-attn-bias transBias scaledGemm scale_a_dtype scale_b_dtype "
    "transScaleA transScaleB";
constexpr std::string_view kConvFlagOrder = "F f I O n c H W k y x p q u v l j";

/// Thirteen digits hide the rounding error of converting a speed to a time and back.
std::string number(double value) {
  return std::isfinite(value) ? fmt::format("{:.13g}", value) : "";
}

/// The family that runs rocMLIR's own kernels has this parameter or derived value.
constexpr std::string_view kPerfConfig = "perf_config";

bool has_name(const Family& family, std::string_view name) {
  return find_named(family.parameters, name) != nullptr ||
         find_named(family.derived, name) != nullptr;
}

/// Converts the trials of one family, built-in or imported, to rocMLIR's columns.
class Rows {
 public:
  explicit Rows(const ExportRequest& request)
      : metrics_(*request.results),
        family_(&metrics_.family(choose_family(*request.results, request.family).name)),
        imported_(family_->name.starts_with(rocmlir::kImported)),
        operation_(find_named(rocmlir::operations(),
                              imported_ ? family_->name.substr(rocmlir::kImported.size())
                                        : family_->operation.name)) {
    const auto parse = [&](std::string_view text) {
      return Expression(std::string(text), fmt::format("rocMLIR's columns of '{}'", family()),
                        [&](std::string_view word) { return family_->slot_of(word); });
    };
    if (operation_ == nullptr)
      fail("rocMLIR's files hold gemm, conv or attention, not '{}'", family());
    for (const Column& column : operation_->columns)
      values_.push_back(
          parse(imported_ || column.from_builtin.empty() ? column.name : column.from_builtin));
    // A GEMM without alpha has left out every parameter that the columns lack.
    if (!imported_ && (operation_->name != "gemm" || has_name(*family_, "alpha")))
      expressible_ = parse(operation_->expressible);
    if (!imported_ && has_name(*family_, kPerfConfig)) perf_config_ = parse(kPerfConfig);
  }

  [[nodiscard]] const rocmlir::Operation& operation() const { return *operation_; }
  [[nodiscard]] const std::string& family() const { return family_->name; }

  /// A value for each column; nothing if the columns cannot describe the problem.
  std::optional<Point> values(const Record& record) {
    Scope& scope = metrics_.scope_at(record);
    if (!scope.holds(expressible_)) return std::nullopt;
    Point values;
    for (const Expression& value : values_) {
      values.push_back(value.evaluate(scope));
      if (value.text().ends_with("layout")) values.back() = layout_text(values.back().str());
    }
    return values;
  }

  std::string perf_config(const Record& record) {
    if (perf_config_)
      return text_cell(perf_config_->evaluate(metrics_.scope_at(record)).str(), '\t');
    return text_cell(
        imported_ ? record.trial.config.back().str() : instance_line(*family_, record.trial.config),
        '\t');
  }

  [[nodiscard]] std::string test_vector(const Point& values) const {
    const auto columns = operation_->columns;
    const auto text = [&](const Column& column) {
      return values[static_cast<std::size_t>(&column - columns.data())].str();
    };
    const bool conv = operation_->name == "conv";
    std::string line =
        conv ? rocmlir::line_text("operation", text(*find_named(columns, "type"))) : "";
    for (const std::string_view flag : words(conv ? kConvFlagOrder : kFlagOrder)) {
      const auto column = std::ranges::find(columns, flag, &Column::flag);
      if (column == columns.end() ||
          (column->age != Column::Age::oldest && text(*column) == column->otherwise))
        continue;
      line += fmt::format(" -{}", flag) +
              (flag == "scaledGemm" ? "" : " " + rocmlir::line_text(column->name, text(*column)));
    }
    return conv ? fmt::format("{} -m conv -g {} -t 1", line, text(columns.back())) : line.substr(1);
  }

 private:
  /// rocMLIR finds a tuned problem by its text, in which it calls the image's axes 0 and 1.
  [[nodiscard]] std::string layout_text(const std::string& layout) const {
    std::string text = lower(layout);
    for (char& axis : text) {
      if (perf_config_ && (axis == 'h' || axis == 'y')) axis = '0';
      if (perf_config_ && (axis == 'w' || axis == 'x')) axis = '1';
    }
    return text;
  }

  Metrics metrics_;
  const Family* family_;
  bool imported_;
  const rocmlir::Operation* operation_;
  Expression expressible_{true};
  std::optional<Expression> perf_config_;
  std::vector<Expression> values_;
};

void warn_of_left_out(ExportRequest& request, std::size_t left_out) {
  if (left_out > 0)
    request.warnings.push_back(
        fmt::format("left out {}: rocMLIR's files have no column for a part of the problem",
                    pluralize(left_out, "row")));
}

/// pandas writes True and False.
std::string debug_cell(const Value& value) {
  if (value.is_bool()) return value.truthy() ? "True" : "False";
  return value == "-" ? "" : text_cell(value.str(), '\t');
}

/// Which columns to write: those of the dialect, and any other that a problem needs.
std::vector<bool> columns_to_write(const Results& results, Rows& rows, Column::Age dialect) {
  const auto columns = rows.operation().columns;
  std::vector<bool> written;
  for (const Column& column : columns) written.push_back(column.age <= dialect);
  for (const ProblemRanking& ranking : results.rankings()) {
    if (ranking.trials == 0) continue;
    const Record record = results.get(ranking.first);
    const auto values = record.family == rows.family() ? rows.values(record) : std::nullopt;
    for (std::size_t i = 0; values && i < columns.size(); ++i) {
      if ((*values)[i].str() != columns[i].otherwise) written[i] = true;
    }
  }
  return written;
}

void export_debug(ExportRequest& request, bool indexed) {
  const Results& results = *request.results;
  Rows rows(request);
  const auto columns = rows.operation().columns;
  const std::vector<bool> written =
      columns_to_write(results, rows, indexed ? Column::Age::oldest : Column::Age::later);
  const auto write = [&](std::string first, auto cell_of, std::string_view device,
                         std::string_view rest) {
    std::vector<std::string> cells;
    if (indexed) cells.push_back(std::move(first));
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (i == rows.operation().before_chip) cells.emplace_back(device);
      if (written[i]) cells.push_back(cell_of(i));
    }
    request.write(fmt::format("{}\t{}\n", join(cells, "\t"), rest));
  };
  const std::string conflicts = rows.operation().name == "attention" ? "" : "\t";
  write(
      "", [&](std::size_t i) { return std::string(columns[i].heading); }, "Chip\tnumCU",
      fmt::format("PerfConfig\t{}TFlops{}", conflicts.empty() ? "" : "LDSBankConflict\t",
                  indexed ? "" : "\tMeasurementsMs"));
  std::size_t left_out = 0;
  for (std::size_t row = 0, index = 0; row < results.size(); ++row) {
    const Record record = results.at(row);
    // rocMLIR picks its quick-tuning configs from these rows.
    if (record.family != rows.family() || record.outcome.status == Status::unchecked ||
        results.is_outside_sweep(record.trial.id))
      continue;
    const std::optional<Point> values = rows.values(record);
    if (!values) {
      ++left_out;
      continue;
    }
    const DeviceFacts& device = results.worker(record).device;
    std::vector<std::string> samples;
    for (const float sample_us : record.outcome.samples_us)
      samples.push_back(fmt::format("{:.7g}", sample_us / 1e3));
    write(
        std::to_string(index++), [&](std::size_t i) { return debug_cell((*values)[i]); },
        fmt::format("{}\t{}", text_cell(device.arch.substr(0, device.arch.find(':')), '\t'),
                    device.compute_units),
        fmt::format("{}\t{}{}{}", rows.perf_config(record), conflicts,
                    number(record.flops / record.time_us / 1e6),
                    indexed ? "" : "\t[" + join(samples, ", ") + "]"));
  }
  warn_of_left_out(request, left_out);
}

}  // namespace

/// Writes the form with four columns and the speed, which all but rocMLIR's first reader accept.
void export_rocmlir_winners(ExportRequest& request) {
  Rows rows(request);
  request.write("# arch\tnumCUs\ttestVector\tperfConfig (ksweep)\tTFlops\n");
  std::size_t left_out = 0;
  for (const auto& [key, group] : problem_summaries(*request.results)) {
    for (const ProblemSummary& summary :
         std::span(group).first(key.first == rows.family() ? group.size() : 0)) {
      // A winner that was imported from an old file has no time. One whose time was impossible has
      // a message instead.
      const Outcome& outcome = summary.record.outcome;
      if (outcome.status != Status::pass ||
          (std::isnan(summary.time_us) && !outcome.message.empty()))
        continue;
      const std::optional<Point> values = rows.values(summary.record);
      if (!values) {
        ++left_out;
        continue;
      }
      const DeviceFacts& device = request.results->worker(summary.record).device;
      request.write(fmt::format("{}\t{}\t{}\t{}\t{}\n", text_cell(device.arch, '\t'),
                                device.compute_units, rows.test_vector(*values),
                                rows.perf_config(summary.record), number(summary.tflops())));
    }
  }
  warn_of_left_out(request, left_out);
}

void export_rocmlir_debug(ExportRequest& request) { export_debug(request, false); }
void export_rocmlir_indexed(ExportRequest& request) { export_debug(request, true); }

}  // namespace ksweep::interop
