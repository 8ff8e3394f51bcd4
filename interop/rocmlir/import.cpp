#include <algorithm>

#include "common/support/csv.hpp"
#include "common/support/error.hpp"
#include "common/support/format.hpp"
#include "common/support/parse.hpp"
#include "interop/import.hpp"
#include "interop/problems/text_scan.hpp"
#include "interop/rocmlir/tables.hpp"

namespace ksweep::interop {
namespace {

using rocmlir::Column;
using rocmlir::Operation;
/// A row's cells, by their headings in lower case.
using Cells = std::map<std::string, std::string>;

std::string cell(const Cells& cells, std::string_view heading) {
  const auto found = cells.find(lower(heading));
  return found == cells.end() ? "" : found->second;
}

/// Whether the text is one that pandas or rocMLIR write for a missing value.
bool is_blank(std::string_view text) {
  constexpr auto kBlanks =
      std::to_array<std::string_view>({"", "none", "nan", "n/a", "inf", "-inf"});
  return std::ranges::count(kBlanks, lower(text)) > 0;
}

/// A spreadsheet may write a count as `64.0`, but `2.000` may be two thousand.
std::int64_t count_of(std::string_view heading, const std::string& text) {
  const Value number = parse_real(text).value_or(-1);
  if (!number.is_whole() || number.integer() < 0 || text.ends_with(".000"))
    fail("{} must be a whole number, not '{}'", heading, excerpt(text));
  return number.integer();
}

Json value_of(const Column& column, std::string text) {
  if (is_blank(text)) text = column.otherwise;
  if (text.empty()) fail("the problem has no {}", column.heading);
  if (column.otherwise == "false") {
    const auto on = parse_boolean(text);
    if (!on) fail("{} must be True or False, not '{}'", column.heading, excerpt(text));
    return *on;
  }
  if (column.name.ends_with("type") || column.name.ends_with("layout")) {
    // An export copies it into problem lines unquoted.
    if (text != column.otherwise && !is_identifier("_" + text))
      fail("{} must be a plain name, not '{}'", column.heading, excerpt(text));
    return text;
  }
  if (column.name == "direction") {
    if (text != "fwd" && text != "bwd" && text != "wrw")
      fail("the direction must be fwd, bwd or wrw, not '{}'", excerpt(text));
    return text;
  }
  return column.otherwise == "-1" && parse_real(text) == -1 ? -1 : count_of(column.heading, text);
}

double speed_of(std::string text) {
  if (is_blank(text)) return NAN;
  if (std::ranges::count(text, '.') == 0) std::ranges::replace(text, ',', '.');
  const std::optional<double> speed = parse_real(text);
  if (!speed || *speed < 0) fail("TFlops must be a speed, not '{}'", excerpt(text));
  return *speed;
}

std::vector<float> samples_us_of(std::string list) {
  std::ranges::replace_if(list, [](char c) { return c == '[' || c == ']' || c == ','; }, ' ');
  std::vector<float> samples_us;
  for (const std::string_view sample : words(list)) {
    if (const auto ms = parse_real(sample)) samples_us.push_back(static_cast<float>(*ms * 1e3));
  }
  return samples_us;
}

/// Adds the cells that a .tsv.debug would have for this problem line. Returns its operation, or
/// null if that is fused with a second GEMM.
const Operation* add_test_vector(const std::string& line, Cells& cells) {
  const auto parts = words(line);
  if (parts.empty()) fail("the testVector is missing");
  if (contains(line, "-gemmO")) return nullptr;
  const bool conv = parts.front().starts_with("conv");
  const Operation* operation =
      find_named(rocmlir::operations(), conv                          ? "conv"
                                        : !contains(line, "-seq_len") ? "gemm"
                                                                      : "attention");
  if (conv) cells["datatype"] = rocmlir::column_text("operation", parts.front());
  for (const Column& column : operation->columns) {
    const std::string flag = "-" + std::string(column.flag);
    for (auto part = parts.begin(); part != parts.end(); ++part) {
      if (flag_of(*part) != flag) continue;
      std::string_view value =
          part + 1 == parts.end() || part[1].starts_with('-') ? "true" : part[1];
      if (const auto attached = split_assignment(*part)) value = attached->value;
      cells[lower(column.heading)] = rocmlir::column_text(column.name, value);
    }
  }
  return operation;
}

/// The first flag of the problem line that has no column and may change the result, if any.
std::string unknown_flag_in(const std::string& line, const Operation& operation) {
  for (const std::string_view word : words(line)) {
    if (!word.starts_with('-') || parse_real(word)) continue;
    const std::string_view flag = flag_of(word).substr(1);
    // A convolution's -m and -t are MIOpenDriver's mode and its switch for timing.
    const bool plain_mode = flag == "m" && !contains(line, "-m trans");
    if (plain_mode || flag == "t" || flag == "perf_config" || flag == "supportsSplitK") continue;
    if (std::ranges::count(operation.columns, flag, &Column::flag) == 0) return excerpt(word);
  }
  return {};
}

class Reader {
 public:
  Reader(std::string name, std::int64_t compute_units, ImportedResults& recorded)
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
    for (ImportedResults::Entry& winner : winners_) recorded_->add(std::move(winner));
    if (rows_ == 0) {
      fail(
          "{}: no result found; ksweep imports Kernel Tuner caches, T4 files, and rocMLIR's .tsv "
          "and .tsv.debug for GEMM, convolution and attention",
          name_);
    }
    for (const auto& [what, where] : notes_)
      recorded_->warnings.push_back(fmt::format(
          "{}, the first at {}:{}: {}", pluralize(where.second, "row"), name_, where.first, what));
  }

 private:
  void note(const std::string& what) {
    ++notes_.try_emplace(what, number_, 0).first->second.second;
  }

  bool read_header(std::string_view line) {
    const std::string lowered = lower(line);
    if (!contains(lowered, "perfconfig") || line.starts_with("###")) return false;
    const std::size_t mark = lowered.find_first_of("\t,;");
    if (mark == kNotFound) return false;
    std::vector<std::string> headings = split_cells(lowered, lowered[mark]);
    for (std::string& heading : headings)
      heading =
          trim(heading.substr(0, heading.find(" (")).substr(heading.starts_with('#') ? 1 : 0));
    if (std::ranges::count(headings, "perfconfig") == 0) return false;
    separator_ = lowered[mark];
    headings_ = std::move(headings);
    return true;
  }

  /// Like rocMLIR, this tells the versions of a winners file apart by their rows.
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
        line.find_first_not_of(" \t,;") == kNotFound)
      return;
    const std::vector<std::string> row = split_cells(line, separator_);
    if (std::ssize(row) - std::ranges::count(row, "") < 3 && (rows_ == 0 || headings_.empty())) {
      note("it is no row of results");
      return;
    }
    const std::vector<std::string> headings = headings_of(row);
    Cells cells;
    for (std::size_t i = 0; i < std::min(row.size(), headings.size()); ++i)
      cells[headings[i]] = row[i];
    if (!cells.contains("perfconfig")) fail("the row ends before its perfConfig");
    if (is_blank(cells["perfconfig"])) {
      note("it has no perfConfig, and is left out");
      return;
    }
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
    } else if (const std::string flag = unknown_flag_in(cell(cells, "testVector"), *operation);
               !flag.empty()) {
      note(fmt::format("a problem with the unknown flag '{}' is left out", flag));
    } else {
      add(*operation, cells);
    }
  }

  DeviceFacts device_of(const Cells& cells) {
    const std::string arch = sanitize_output(cell(cells, "Chip") + cell(cells, "arch"), 100);
    if (arch.empty()) fail("the chip is missing");
    const std::string given = cell(cells, "numCU") + cell(cells, "numCUs");
    const std::int64_t units = is_blank(given) ? compute_units_ : count_of("numCU", given);
    if (units == 0)
      note("there is no numCU, so occupancy is not defined; give it with --compute-units");
    return {.backend = "recorded",
            .name = arch.substr(0, arch.find(':')),
            .arch = arch,
            .compute_units = units,
            .wave_size = arch.starts_with("gfx9") ? 64 : 32};
  }

  void add(const Operation& operation, Cells& cells) {
    ImportedResults::Entry entry{.family = fmt::format("{}{}", rocmlir::kImported, operation.name),
                                 .device = device_of(cells)};
    if (const std::string type = cell(cells, "DataType"); cell(cells, "OutDataType").empty())
      cells["outdatatype"] = type == "i8" ? "i32" : !contains(type, '8') ? type : "f32";
    for (const Column& column : operation.columns)
      entry.problem[std::string(column.name)] = value_of(column, cell(cells, column.heading));
    bool known = false;
    entry.config = rocmlir::parse_perf_config(cell(cells, "perfConfig"), entry.device.name, known);
    if (!known) note("the perfConfig has an unknown layout, and stays text");
    entry.tflops = speed_of(cell(cells, "TFlops"));
    entry.record.outcome.samples_us = samples_us_of(cell(cells, "MeasurementsMs"));
    if (described_.insert(entry.family).second)
      recorded_->describe(entry.family, "rocMLIR", rocmlir::manifest_of(operation));
    ++rows_;
    if (cells.contains("testvector")) {
      add_winner(std::move(entry));
      return;
    }
    if (!(entry.tflops > 0)) entry.record.outcome = {Status::invalid, "rocMLIR recorded no time"};
    recorded_->add(std::move(entry));
  }

  /// As in rocMLIR, a problem's last row wins.
  void add_winner(ImportedResults::Entry entry) {
    const auto [position, inserted] = positions_.try_emplace(
        entry.device.model() + json_text(entry.problem, -1), winners_.size());
    if (inserted) {
      winners_.push_back(std::move(entry));
    } else {
      note("it replaces an earlier winner of its problem");
      winners_[position->second] = std::move(entry);
    }
  }

  std::string name_;
  std::int64_t compute_units_;
  ImportedResults* recorded_;
  std::size_t number_ = 0, rows_ = 0;
  char separator_ = '\t';
  std::vector<std::string> headings_;
  std::set<std::string> described_;
  std::vector<ImportedResults::Entry> winners_;
  std::map<std::string, std::size_t> positions_;  ///< In `winners_`, by device and problem.
  /// For each warning, its first line and its count of rows.
  std::map<std::string, std::pair<std::size_t, std::size_t>> notes_;
};

}  // namespace

void read_rocmlir_results(const ImportedFile& file, ImportedResults& recorded) {
  Reader(file.name, file.compute_units, recorded).read(file.text);
}

}  // namespace ksweep::interop
