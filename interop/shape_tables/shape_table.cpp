#include "interop/shape_tables/shape_table.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "common/support/csv.hpp"
#include "interop/blas/blas_call.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {
namespace {

constexpr std::size_t kLongestHeader = 4096;

constexpr auto kSummaries = std::to_array<std::string_view>(
    {"total", "totals", "subtotal", "grandtotal", "sum", "average", "mean"});

std::string_view family_named_in(std::string_view line) {
  if (line.size() > kLongestHeader || contains(line, '=')) return {};
  const auto is_letter = [&](std::size_t at) {
    return at < line.size() && line[at] >= 'a' && line[at] <= 'z';
  };
  const auto has = [&](char size) {
    for (std::size_t at = 0; (at = line.find(size, at)) != kNotFound; ++at) {
      const std::string_view before = line.substr(0, at);
      if (!is_letter(at + 1) &&
          (!is_letter(at - 1) || before.ends_with("size") || before.ends_with("dim")))
        return true;
    }
    return false;
  };
  if (contains(line, "seq_len_q") || contains(line, "seq len q")) return "attention";
  if (contains(line, "filter_h") || contains(line, "filter h")) return "conv";
  return has('k') && has('m') && has('n') ? "gemm" : "";
}

bool has_open_quote(std::string_view row) {
  return contains(row, '"') && std::ranges::count(row, '"') % 2 == 1;
}

bool is_summary(std::string_view cell) {
  const std::string label = normalised_heading(lower(cell.substr(0, cell.find(':'))));
  return std::ranges::count(kSummaries, label) > 0;
}

}  // namespace

bool ShapeTable::may_be_header(const LogLine& line) {
  return !family_named_in(line.lowered).empty();
}

std::optional<ShapeTable> ShapeTable::of_header(const LogLine& line) {
  const std::string_view family = family_named_in(line.lowered);
  if (family.empty()) return std::nullopt;
  const LogLine counted = without_prefix(line);
  std::string_view text = (counted.padded ? counted : without_label(line)).lowered;
  const bool comment = trim(text).starts_with('#');
  if (comment) text.remove_prefix(text.find('#') + 1);
  for (const char separator : std::string_view(",;\t| ")) {
    auto table = !contains(text, separator) ? std::nullopt : of_headings(family, text, separator);
    // A sentence may mention m, n and k, so a comment or spaced text may have no unknown heading.
    if (table && (table->unused_.empty() || (!comment && separator != ' '))) return table;
  }
  return std::nullopt;
}

std::optional<ShapeTable> ShapeTable::of_headings(std::string_view family, std::string_view line,
                                                  char separator) {
  ShapeTable table;
  table.family_ = family;
  table.separator_ = separator;
  table.columns_ = table_columns(family, split_cells(line, separator));
  const auto has = [&](std::string_view field) {
    return std::ranges::count(table.columns_, field, &TableColumn::field) > 0;
  };
  std::vector<std::string> unused;
  for (const TableColumn& column : table.columns_) {
    if (column.field.empty() && !column.is_option && !column.heading.empty())
      unused.push_back(column.heading);
  }
  if (family == "gemm" ? !has("m") || !has("n") || !has("k")
                       : !has("seq_len_q") && !has("filter_h"))
    return std::nullopt;
  table.unused_ = sanitize_output(join(unused, ", "), 200);
  table.order_ = family == "gemm" ? order_by_header(table.columns_) : TableOrder{};
  return table;
}

bool ShapeTable::is_continued(std::string_view row) const {
  return has_open_quote(row) &&
         (row.starts_with('"') || row.find(std::string{separator_, '"'}) != kNotFound);
}

bool ShapeTable::holds_bench_results() const {
  return std::ranges::any_of(columns_, [](const TableColumn& column) {
    return column.heading.ends_with("blas-gflops") || column.heading.ends_with("blaslt-gflops");
  });
}

/// Whether the first column is a label rather than a field, and the row has all its cells.
bool ShapeTable::starts_with_label(std::string_view row) const {
  return columns_.front().field.empty() && split_cells(row, separator_).size() >= columns_.size();
}

LogLine ShapeTable::row_in(const LogLine& line) const {
  const LogLine counted = without_prefix(line);
  const bool has_count =
      counted.padded && separator_ != ' ' && !counted.text.starts_with(separator_);
  const LogLine row = has_count ? counted : without_label(line);
  const std::size_t comment = find_comment(row.text);
  if (comment == kNotFound) return row;
  // A cell may hold a # too.
  const std::string_view before = row.text.substr(0, comment);
  const bool in_cell = trim(before).empty()
                           ? starts_with_label(row.text)
                           : split_cells(before, separator_).size() < columns_.size();
  return in_cell ? row : row.part(0, comment);
}

bool ShapeTable::detect_order(std::string_view row) {
  if (order_) return true;
  const std::vector<std::string> cells = split_cells(lower(row), separator_);
  const bool has_sizes = cells.size() >= columns_.size() && !trim(row).starts_with("# ");
  if (has_sizes && !is_summary(cells.front())) order_ = order_by_row(columns_, cells);
  // The bench programs are always column-major, so nothing is assumed.
  if (order_ && holds_bench_results()) order_->assumption = {};
  return order_.has_value();
}

/// Why the row's options leave it untuned; empty if they are all off.
std::string ShapeTable::options_in(const std::vector<std::string>& cells) const {
  std::vector<std::string> effects;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const std::string& heading = columns_[i].heading;
    std::string cell = cells[i];
    // `read_gemm_row` takes TF32 from an operation's name.
    if (family_ == "gemm" && columns_[i].may_name_operation) boost::replace_all(cell, "f32", "_");
    if (columns_[i].is_option ? is_off(cell) : !columns_[i].may_change_call(cell)) continue;
    if (!columns_[i].is_option) {
      effects.push_back(fmt::format("the value in the unknown column '{}'", excerpt(heading)));
    } else if (!may_change_result(heading)) {
      effects.push_back(fmt::format("the option in the column '{}'", excerpt(heading)));
    } else if (auto effect = effect_of(heading, cells[i])) {
      effects.push_back(std::move(*effect));
    }
  }
  return join(effects, "; ");
}

LineContent ShapeTable::read(std::string_view row) const {
  if (trim(row).starts_with("# ")) return NoCall{"a row that starts with '# ' is a comment"};
  std::vector<std::string> cells = split_cells(lower(row), separator_);
  while (cells.size() > columns_.size() && cells.back().empty()) cells.pop_back();
  std::size_t numbers = 0;
  for (std::size_t i = 0; i < std::min(cells.size(), columns_.size()); ++i) {
    const bool digit_first = !cells[i].empty() && cells[i][0] >= '0' && cells[i][0] <= '9';
    if (digit_first && !columns_[i].field.empty() && columns_[i].field != kCallsColumn) ++numbers;
  }
  if (!cells.empty() && is_summary(cells.front())) return NoCall{"a row of totals"};
  if (numbers > 0 && has_open_quote(row)) fail("a quote is not closed");
  if (numbers == 0 || (numbers == 1 && cells.size() != columns_.size()))
    return NoCall{kOtherOutput};
  if (cells.size() > columns_.size())
    fail("the row has {} cells, and the header {}", cells.size(), columns_.size());
  // Some programs leave out a row's empty last cells, which matters only in a column that is used.
  if (std::ranges::any_of(std::span(columns_).subspan(cells.size()), [](const TableColumn& column) {
        return !column.field.empty() || column.is_option;
      }))
    return NoCall{"a torn row, with fewer cells than the header"};
  cells.resize(columns_.size());
  LineContent content =
      family_ == "gemm"
          ? read_gemm_row(columns_, cells, order_.value_or(default_order()), options_in(cells))
          : read_by_name(cells);
  if (content.problems.empty()) return content;
  if (!unused_.empty()) content.notes.push_back("these columns are not used: " + unused_);
  if (trim(row).starts_with('#'))
    content.notes.emplace_back("# is taken for part of the row's label; '# ' starts a comment");
  return content;
}

LineContent ShapeTable::read_by_name(const std::vector<std::string>& cells) const {
  std::vector<NamedText> given;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::string_view field = columns_[i].field;
    if (!field.empty() && !cells[i].empty())
      given.push_back({std::string(field == kCallsColumn ? "calls" : field), cells[i]});
  }
  return read_named_values(*listed_family(family_), given, options_in(cells));
}

}  // namespace ksweep::interop
