#include "common/formats/tuners/rocmlir_results.hpp"

#include <algorithm>
#include <map>

#include "common/formats/tuners/rocmlir_tables.hpp"
#include "common/support/cells.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

using rocmlir::Column;
using rocmlir::Operation;
/// By heading in lower case.
using Cells = std::map<std::string, std::string>;

std::string cell(const Cells& cells, std::string_view heading) {
  const auto found = cells.find(lower(heading));
  return found == cells.end() ? "" : found->second;
}

Json value_of(const Column& column, std::string text) {
  const std::string_view called = column.heading.empty() ? column.flag : column.heading;
  if (text.empty() || text == "None" || lower(text) == "nan") text = column.otherwise;
  if (text.empty()) fail("{} is missing", called);
  if (column.otherwise == "false") {
    const auto on = parse_boolean(text);
    if (!on) fail("{} must be True or False, not '{}'", called, printable(text, 40));
    return *on;
  }
  if (column.name.ends_with("type") || column.name.ends_with("layout") ||
      column.name == "direction")
    return text;
  const Value number = parse_real(text).value_or(-1);
  if (!number.is_whole() || number.integer() < 0)
    fail("{} must be a whole number, not '{}'", called, printable(text, 40));
  return number.integer();
}

/// A problem line as the cells that a .tsv.debug would have. Null for an operation that is fused.
const Operation* add_test_vector(const std::string& line, Cells& cells) {
  const auto parts = words(line);
  if (parts.empty()) fail("the testVector is missing");
  if (line.find("-gemmO") != std::string::npos) return nullptr;
  const bool conv = parts.front().starts_with("conv");
  const Operation* operation =
      find_named(rocmlir::operations(), conv                                         ? "conv"
                                        : line.find("-seq_len") == std::string::npos ? "gemm"
                                                                                     : "attention");
  if (conv) cells["datatype"] = rocmlir::column_text("operation", parts.front());
  for (const Column& column : operation->columns) {
    const std::string flag = "-" + std::string(column.flag);
    for (auto part = parts.begin(); part != parts.end(); ++part) {
      if (part->substr(0, part->find('=')) != flag) continue;
      std::string_view value =
          part + 1 == parts.end() || part[1].starts_with('-') ? "true" : part[1];
      if (part->size() > flag.size()) value = part->substr(flag.size() + 1);
      cells[lower(column.heading.empty() ? column.name : column.heading)] =
          rocmlir::column_text(column.name, value);
    }
  }
  return operation;
}

class Reader {
 public:
  Reader(std::string name, std::int64_t compute_units, Recorded& recorded)
      : name_(std::move(name)), compute_units_(compute_units), recorded_(&recorded) {}

  void read(std::string_view text) {
    for (const std::string_view line : split(text, '\n')) {
      ++number_;
      try {
        read_line(line);
      } catch (const Error& error) {
        // A job that is killed leaves its last row unfinished.
        if (line.data() + line.size() != text.data() + text.size() || rows_ == 0)
          fail("{}:{}: {}", name_, number_, error.what());
        note("the last row is cut off");
      }
    }
    if (rows_ == 0) {
      fail(
          "{}: no result found; ksweep imports Kernel Tuner caches, T4 files, and rocMLIR's .tsv "
          "and .tsv.debug for GEMM, convolution and attention",
          name_);
    }
    for (const auto& [what, where] : notes_)
      recorded_->warnings.push_back(fmt::format(
          "{}, the first at {}:{}: {}", counted(where.second, "row"), name_, where.first, what));
  }

 private:
  void note(const std::string& what) {
    ++notes_.try_emplace(what, number_, 0).first->second.second;
  }

  bool read_header(std::string_view line) {
    const std::string lowered = lower(line.substr(line.starts_with('#') ? 1 : 0));
    if (lowered.find("perfconfig") == std::string::npos || line.starts_with("###")) return false;
    const std::size_t mark = lowered.find_first_of("\t,;");
    if (mark == std::string::npos) return false;
    separator_ = lowered[mark];
    headings_ = split_cells(lowered, separator_);
    for (std::string& heading : headings_) heading = heading.substr(0, heading.find(" ("));
    return true;
  }

  /// rocMLIR itself tells the forms of a winners file apart by their rows.
  [[nodiscard]] std::vector<std::string> headings_of(const std::vector<std::string>& row) const {
    if (!headings_.empty() &&
        (std::ranges::count(headings_, "testvector") == 0 || headings_.size() == row.size()))
      return headings_;
    if (row.size() == 3) return {"arch", "testvector", "perfconfig"};
    if (row.size() >= 5 && parse_integer(row[2]))
      return {"arch", "numcus", "numchiplets", "testvector", "perfconfig", "tflops"};
    return {"arch", "numcus", "testvector", "perfconfig", "tflops"};
  }

  void read_line(std::string_view line) {
    if (read_header(line) || trim(line).starts_with('#') ||
        line.find_first_not_of(" \t,;") == std::string_view::npos)
      return;
    const std::vector<std::string> row = split_cells(line, separator_);
    if (row.size() < 3 && (rows_ == 0 || headings_.empty())) {
      note("it is no row of results");
      return;
    }
    const std::vector<std::string> headings = headings_of(row);
    Cells cells;
    for (std::size_t i = 0; i < std::min(row.size(), headings.size()); ++i)
      cells[headings[i]] = row[i];
    if (cell(cells, "perfConfig").empty()) fail("the row ends before its perfConfig");
    const Operation* operation = nullptr;
    if (cells.contains("testvector")) {
      operation = add_test_vector(cells["testvector"], cells);
    } else if (!cells.contains("transc")) {
      const auto all = rocmlir::operations();
      const auto found = std::ranges::find_if(
          all, [&](const Operation& each) { return cells.contains(lower(each.mark)); });
      if (found == all.end()) fail("the header has none of TransA, TransQ and Direction");
      operation = &*found;
    }
    if (operation == nullptr) {
      note("an operation that is fused with a second GEMM is left out");
    } else {
      add(*operation, cells);
    }
  }

  DeviceFacts device_of(const Cells& cells) {
    const std::string arch = printable(cell(cells, "Chip") + cell(cells, "arch"), 100);
    if (arch.empty()) fail("the chip is missing");
    const std::int64_t units =
        parse_integer(cell(cells, "numCU") + cell(cells, "numCUs")).value_or(compute_units_);
    if (units <= 0) note("there is no numCU, so occupancy is not defined; give --compute-units");
    return {.backend = "recorded",
            .name = arch.substr(0, arch.find(':')),
            .arch = arch,
            .compute_units = std::max<std::int64_t>(units, 0),
            .wave_size = arch.starts_with("gfx9") ? 64 : 32};
  }

  void add(const Operation& operation, Cells& cells) {
    Recorded::Entry entry{.family = "rocmlir_" + std::string(operation.name),
                          .device = device_of(cells)};
    if (cell(cells, "OutDataType").empty())
      cells["outdatatype"] = cell(cells, "DataType") == "i8" ? "i32" : cell(cells, "DataType");
    for (const Column& column : operation.columns)
      entry.problem[std::string(column.name)] =
          value_of(column, cell(cells, column.heading.empty() ? column.name : column.heading));
    bool known = false;
    entry.config = rocmlir::parse_perf_config(cell(cells, "perfConfig"), entry.device.name, known);
    if (!known) note("the perfConfig has an unknown layout, and stays text");
    std::string speed = cell(cells, "TFlops");
    std::ranges::replace(speed, ',', '.');
    entry.tflops = parse_real(speed).value_or(NAN);
    if (std::isnan(entry.tflops) && !speed.empty() && lower(speed) != "nan" &&
        lower(speed) != "inf" && speed != "N/A")
      fail("TFlops must be a number, not '{}'", printable(speed, 40));
    if (!(entry.tflops > 0) && !cells.contains("testvector"))
      entry.record.outcome = {Status::invalid, "rocMLIR recorded no time"};
    std::string samples = cell(cells, "MeasurementsMs");
    std::ranges::replace_if(samples, [](char c) { return c == '[' || c == ']' || c == ','; }, ' ');
    for (const std::string_view sample : words(samples)) {
      if (const auto ms = parse_real(sample))
        entry.record.outcome.samples_us.push_back(static_cast<float>(*ms * 1e3));
    }
    if (!std::exchange(described_[entry.family], true))
      recorded_->describe(entry.family, "rocMLIR", rocmlir::manifest_of(operation));
    recorded_->add(std::move(entry));
    ++rows_;
  }

  std::string name_;
  std::int64_t compute_units_;
  Recorded* recorded_;
  std::size_t number_ = 0, rows_ = 0;
  char separator_ = '\t';
  std::vector<std::string> headings_;
  std::map<std::string, bool> described_;
  std::map<std::string, std::pair<std::size_t, std::size_t>>
      notes_;  ///< The first line, and how many.
};

}  // namespace

void read_rocmlir_results(const NamedText& file, std::int64_t compute_units, Recorded& recorded) {
  Reader(file.name, compute_units, recorded).read(file.text);
}

}  // namespace ksweep
