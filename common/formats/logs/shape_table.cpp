#include "common/formats/logs/shape_table.hpp"

#include <algorithm>
#include <array>

#include "common/formats/logs/blas_call.hpp"
#include "common/formats/logs/own_lines.hpp"
#include "common/support/cells.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kLongestHeader = 4096;

struct Column {
  std::string_view field;
  std::string_view headings;  ///< Without underscores, and each between spaces.
};

constexpr Column kCalls{"call_count", " calls count counts callcount ncalls numcalls "};
constexpr auto kGemmColumns = std::to_array<Column>({
    kCalls,
    {"m", " m sizem "},
    {"n", " n sizen "},
    {"k", " k sizek "},
    {"batch_count", " batch batchcount batches batchsize b g "},
    {"transa", " transa transposea ta "},
    {"transb", " transb transposeb tb "},
    {"lda", " lda "},
    {"ldb", " ldb "},
    {"ldc", " ldc "},
    {"ldd", " ldd "},
    {"stride_a", " stridea "},
    {"stride_b", " strideb "},
    {"stride_c", " stridec "},
    {"stride_d", " strided "},
    {"alpha", " alpha "},
    {"beta", " beta "},
    {"type", " type dtype datatype precision inputtype intype "},
    {"a_type", " atype "},
    {"b_type", " btype "},
    {"c_type", " ctype "},
    {"d_type", " outtype outputtype outdtype outdatatype "},
    {"compute_type", " computetype "},
    {"bias_vector", " bias biasvector "},
    {"bias_type", " biastype "},
    {"activation_type", " activation activationtype "},
    {"order", " order "},
});

std::string squeezed(std::string_view heading) {
  std::string text(heading);
  std::erase_if(text, [](char c) { return c == '_' || c == ' ' || c == '-'; });
  return text;
}

bool heads(const Column& column, std::string_view heading) {
  return !heading.empty() &&
         column.headings.find(" " + squeezed(heading) + " ") != std::string_view::npos;
}

/// Empty if the family has no use for the column.
std::string field_of(const Family& family, std::string_view heading) {
  if (heads(kCalls, heading)) return std::string(kCalls.field);
  if (family.name != "gemm") {
    for (const Parameter& parameter : std::span(family.parameters).first(family.problem_size)) {
      if (squeezed(parameter.name) == squeezed(heading)) return parameter.name;
    }
    return {};
  }
  if (heading == "d_type") return "d_type";  // Not dtype.
  const auto* column =
      std::ranges::find_if(kGemmColumns, [&](const Column& c) { return heads(c, heading); });
  return column == kGemmColumns.end() ? "" : std::string(column->field);
}

/// A quick test, since it sees all of an application's own output.
std::string_view family_named_in(std::string_view line) {
  if (line.find("seq_len_q") != std::string_view::npos) return "attention";
  if (line.find("filter_h") != std::string_view::npos) return "conv";
  const auto is_letter = [&](std::size_t at) {
    return at < line.size() && line[at] >= 'a' && line[at] <= 'z';
  };
  for (std::size_t at = 0; (at = line.find('k', at)) != std::string_view::npos; ++at) {
    if (!is_letter(at + 1) && (!is_letter(at - 1) || line.substr(0, at).ends_with("size")))
      return "gemm";
  }
  return {};
}

}  // namespace

std::optional<ShapeTable> ShapeTable::of_header(std::string_view line) {
  const std::string_view family = line.size() > kLongestHeader ? "" : family_named_in(line);
  if (family.empty()) return std::nullopt;
  const bool comment = trim(line).starts_with('#');
  if (comment) line.remove_prefix(line.find('#') + 1);
  ShapeTable table;
  table.family_ = listed_family(family);
  const std::size_t mark = line.find_first_of(",;\t|");
  table.separator_ = mark == std::string_view::npos ? ' ' : line[mark];
  for (const std::string& heading : split_cells(line, table.separator_)) {
    const std::string field = field_of(*table.family_, heading);
    const bool unused = field.empty() || std::ranges::count(table.fields_, field) > 0;
    table.fields_.push_back(unused ? "" : field);
    if (unused && !heading.empty()) table.unused_.push_back(printable(heading, 40));
  }
  const auto has = [&](std::string_view field) {
    return std::ranges::count(table.fields_, field) > 0;
  };
  const bool whole =
      family == "gemm" ? has("m") && has("n") && has("k") : has("seq_len_q") || has("filter_h");
  // A sentence may mention m, n and k.
  const bool prose = (comment || table.separator_ == ' ') && !table.unused_.empty();
  return whole && !prose ? std::optional(std::move(table)) : std::nullopt;
}

LogLine ShapeTable::row_in(const LogLine& line) const {
  const LogLine counted = without_prefix(line);
  const bool has_count = counted.surely_counted && separator_ != ' ' && separator_ != '\t' &&
                         !counted.text.starts_with(separator_);
  return has_count ? counted : without_label(line);
}

LineContent ShapeTable::read(std::string_view row) const {
  std::vector<std::string> cells = split_cells(row, separator_);
  while (cells.size() > fields_.size() && cells.back().empty()) cells.pop_back();
  std::size_t numbers = 0;
  for (std::size_t i = 0; i < std::min(cells.size(), fields_.size()); ++i) {
    const bool counts = !fields_[i].empty() && fields_[i] != kCalls.field;
    if (counts && parse_real(cells[i])) ++numbers;
  }
  if (numbers == 0 || (numbers == 1 && cells.size() != fields_.size()))
    return Unsupported{"not a problem line"};
  if (cells.size() > fields_.size())
    fail("the row has {} cells, and the header {}", cells.size(), fields_.size());
  // Some programs leave out a row's empty last cells, which matters only in a column that is used.
  if (std::ranges::any_of(std::span(fields_).subspan(cells.size()),
                          [](const auto& f) { return !f.empty(); }))
    return Unsupported{"it is torn: the row has fewer cells than the header"};
  cells.resize(fields_.size());
  LineContent content = family_->name == "gemm" ? read_gemm(cells) : read_by_name(cells);
  if (!unused_.empty() && !content.problems.empty())
    content.notes.push_back("these columns are not used: " + join(unused_, ", "));
  return content;
}

/// Only BLAS, which is column-major, spells a transpose as N or T.
LineContent ShapeTable::read_gemm(const std::vector<std::string>& cells) const {
  std::vector<std::string> lowered(cells.size());
  std::ranges::transform(cells, lowered.begin(), lower);
  BlasCall call;
  for (std::size_t i = 0; i < cells.size(); ++i) call.set(fields_[i], lowered[i]);
  const std::string_view order = call.text("order");
  if (!order.empty() && !order.starts_with("row") && !order.starts_with("col"))
    fail("order must be row or column, not '{}'", printable(order, 40));
  const std::string_view trans = call.text("transa", call.text("transb"));
  call.column_major =
      order.empty() ? trans == "n" || trans == "t" || trans == "c" : order.starts_with("col");
  return call.content();
}

LineContent ShapeTable::read_by_name(const std::vector<std::string>& cells) const {
  ListedProblem problem{family_->name, {}};
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (fields_[i].empty() || cells[i].empty()) continue;
    if (fields_[i] == kCalls.field) {
      problem.count = read_calls(cells[i]);
    } else {
      problem.values.push_back(read_value(*family_, fields_[i], cells[i]));
    }
  }
  return std::vector{std::move(problem)};
}

}  // namespace ksweep
