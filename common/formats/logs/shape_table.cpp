#include "common/formats/logs/shape_table.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "common/formats/logs/blas_call.hpp"
#include "common/formats/logs/own_lines.hpp"
#include "common/support/cells.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

using F = BlasField;

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::size_t kLongestHeader = 4096;
constexpr std::string_view kCalls = "call_count";
constexpr std::string_view kTransposes = "transposes";  ///< Both in one cell, as in `TN`.

/// Each gives a field, and then its headings without spaces and underscores.
constexpr auto kGemmColumns = std::to_array<std::string_view>({
    "call_count calls count counts callcount ncalls numcalls",
    "iters iters",
    "m m sizem dimm",
    "n n sizen dimn",
    "k k sizek dimk",
    "batch_count batch batchcount batches batchsize b g",
    "transa transa transposea ta at",
    "transb transb transposeb tb bt",
    "transposes trans transab transpose transposes",
    "lda lda",
    "ldb ldb",
    "ldc ldc",
    "ldd ldd",
    "stride_a stridea",
    "stride_b strideb",
    "stride_c stridec",
    "stride_d strided",
    "alpha alpha",
    "beta beta",
    "type type dtype datatype precision inputtype intype indtype",
    "a_type atype",
    "b_type btype",
    "c_type ctype",
    "d_type outtype outputtype outdtype outdatatype",
    "compute_type computetype",
    "bias_vector bias biasvector",
    "bias_type biastype",
    "activation_type activation activationtype",
    "grouped_gemm groupedgemm",
    "order order",
});

constexpr auto kSummaries = std::to_array<std::string_view>(
    {"total", "totals", "subtotal", "grandtotal", "sum", "average", "mean"});

/// Without a remark in brackets, spaces, dashes and underscores.
std::string squeezed(std::string_view heading) {
  std::string text(heading.substr(0, heading.find_first_of("([")));
  std::erase_if(text, [](char c) { return c == '_' || c == ' ' || c == '-'; });
  return text;
}

/// Empty if the family has no use for the column.
std::string_view field_of(std::string_view family, std::string_view heading) {
  static const auto gemm_fields = [] {
    std::unordered_map<std::string_view, std::string_view> fields;
    for (const std::string_view column : kGemmColumns) {
      const auto names = words(column);
      for (const std::string_view name : std::span(names).subspan(1)) fields[name] = names[0];
    }
    return fields;
  }();
  const std::string key = squeezed(heading);
  const auto known = gemm_fields.find(key);
  const std::string_view field = known == gemm_fields.end() ? "" : known->second;
  if (family == "gemm") return heading == "d_type" ? "d_type" : field;  // That is not dtype.
  if (field == kCalls || field == "type") return field;
  const Family& named = *listed_family(family);
  for (const Parameter& parameter : std::span(named.parameters).first(named.problem_size)) {
    if (squeezed(parameter.name) == key) return parameter.name;
  }
  return {};
}

std::string_view family_named_in(std::string_view line) {
  if (line.size() > kLongestHeader || line.find('=') != kNowhere) return {};
  const auto is_letter = [&](std::size_t at) {
    return at < line.size() && line[at] >= 'a' && line[at] <= 'z';
  };
  const auto has = [&](char size) {
    for (std::size_t at = 0; (at = line.find(size, at)) != kNowhere; ++at) {
      const std::string_view before = line.substr(0, at);
      if (!is_letter(at + 1) &&
          (!is_letter(at - 1) || before.ends_with("size") || before.ends_with("dim")))
        return true;
    }
    return false;
  };
  if (line.find("seq_len_q") != kNowhere || line.find("seq len q") != kNowhere) return "attention";
  if (line.find("filter_h") != kNowhere || line.find("filter h") != kNowhere) return "conv";
  return has('k') && has('m') && has('n') ? "gemm" : "";
}

bool has_open_quote(std::string_view row) {
  return row.find('"') != kNowhere && std::ranges::count(row, '"') % 2 == 1;
}

bool is_summary(std::string_view cell) {
  const std::string label = squeezed(lower(cell.substr(0, cell.find(':'))));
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
    auto table =
        text.find(separator) == kNowhere ? std::nullopt : of_headings(family, text, separator);
    // A sentence may mention m, n and k.
    if (table && (table->unused_.empty() || (!comment && separator != ' '))) return table;
  }
  return std::nullopt;
}

std::optional<ShapeTable> ShapeTable::of_headings(std::string_view family, std::string_view line,
                                                  char separator) {
  ShapeTable table;
  table.family_ = family;
  table.separator_ = separator;
  const auto has = [&](std::string_view field) {
    return std::ranges::count(table.fields_, field) > 0;
  };
  std::vector<std::string> unused;
  for (std::string& heading : split_cells(line, separator)) {
    const std::string_view field = field_of(family, heading);
    table.fields_.push_back(has(field) ? "" : field);
    if (table.fields_.back().empty() && !heading.empty()) unused.push_back(std::move(heading));
  }
  if (family == "gemm" ? !has("m") || !has("n") || !has("k")
                       : !has("seq_len_q") && !has("filter_h"))
    return std::nullopt;
  table.unused_ = printable(join(unused, ", "), 200);
  return table;
}

bool ShapeTable::goes_on(std::string_view row) const {
  return has_open_quote(row) &&
         (row.starts_with('"') || row.find(std::string{separator_, '"'}) != kNowhere);
}

bool ShapeTable::holds_bench_results() const {
  return unused_.find("blas-gflops") != kNowhere || unused_.find("blaslt-gflops") != kNowhere;
}

LogLine ShapeTable::row_in(const LogLine& line) const {
  const LogLine counted = without_prefix(line);
  const bool has_count =
      counted.padded && separator_ != ' ' && !counted.text.starts_with(separator_);
  const LogLine row = has_count ? counted : without_label(line);
  const std::size_t comment = find_comment(row.text);
  if (comment == kNowhere) return row;
  // A cell may hold a # too.
  const std::string_view before = row.text.substr(0, comment);
  const bool in_cell =
      !trim(before).empty() && split_cells(before, separator_).size() < fields_.size();
  return in_cell ? row : row.part(0, comment);
}

LineContent ShapeTable::read(std::string_view row) const {
  std::vector<std::string> cells = split_cells(row, separator_);
  while (cells.size() > fields_.size() && cells.back().empty()) cells.pop_back();
  std::size_t numbers = 0;
  for (std::size_t i = 0; i < std::min(cells.size(), fields_.size()); ++i) {
    const bool digit_first = !cells[i].empty() && cells[i][0] >= '0' && cells[i][0] <= '9';
    if (digit_first && !fields_[i].empty() && fields_[i] != kCalls) ++numbers;
  }
  if (!cells.empty() && is_summary(cells.front())) return Unsupported{"a row of totals"};
  if (numbers > 0 && has_open_quote(row)) fail("a quote is not closed");
  if (numbers == 0 || (numbers == 1 && cells.size() != fields_.size()))
    return Unsupported{kOtherOutput};
  if (cells.size() > fields_.size())
    fail("the row has {} cells, and the header {}", cells.size(), fields_.size());
  // Some programs leave out a row's empty last cells, which matters only in a column that is used.
  if (std::ranges::any_of(std::span(fields_).subspan(cells.size()),
                          [](std::string_view field) { return !field.empty(); }))
    return Unsupported{"a torn row, with fewer cells than the header"};
  cells.resize(fields_.size());
  LineContent content = family_ == "gemm" ? read_gemm(std::move(cells)) : read_by_name(cells);
  if (!unused_.empty() && !content.problems.empty())
    content.notes.push_back("these columns are not used: " + unused_);
  return content;
}

/// Only BLAS, which is column-major, spells a transpose as N or T.
LineContent ShapeTable::read_gemm(std::vector<std::string> cells) const {
  BlasCall call;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (fields_[i].empty() || cells[i].empty()) continue;
    const std::string_view cell = cells[i] = lower(cells[i]);
    call.set(blas_field(fields_[i]), cell);
    if (fields_[i] != kTransposes) continue;
    if (cell.size() != 2)
      fail("the transposes must be NN, NT, TN or TT, not '{}'", printable(cell, 40));
    call.set(F::transa, cell.substr(0, 1));
    call.set(F::transb, cell.substr(1));
  }
  const std::string_view order = call.text(F::order);
  if (!order.empty() && !order.starts_with("row") && !order.starts_with("col"))
    fail("order must be row or column, not '{}'", printable(order, 40));
  const std::string_view trans = call.text(F::transa, call.text(F::transb));
  call.column_major =
      order.empty() ? trans == "n" || trans == "t" || trans == "c" : order.starts_with("col");
  return call.content();
}

LineContent ShapeTable::read_by_name(const std::vector<std::string>& cells) const {
  std::vector<NamedText> given;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (!fields_[i].empty() && !cells[i].empty())
      given.push_back({std::string(fields_[i] == kCalls ? "calls" : fields_[i]), cells[i]});
  }
  return read_named_values(*listed_family(family_), given);
}

}  // namespace ksweep
