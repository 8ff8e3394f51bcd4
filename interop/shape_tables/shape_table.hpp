#pragma once

// Reads tables of shapes. Headings and cells are in lower case, with one cell for each column.

#include <string>
#include <string_view>
#include <vector>

#include "interop/problems/log_line.hpp"
#include "interop/problems/problem_list.hpp"

namespace ksweep::interop {

inline constexpr std::string_view kCallsColumn = "call_count";

struct TableColumn {
  std::string heading;
  /// A field of a GEMM call or a parameter of another family; empty if the column is neither.
  std::string_view field{};
  /// The flags below apply to columns without a field. This one says that the heading names
  /// something that changes the result, such as a scale.
  bool is_option = false;
  /// A cell of `true` may turn on something that changes the result.
  bool may_be_switch = false;

  /// The heading is not that of a known label, measurement or kernel setting.
  bool is_unknown = false;
  /// The cells may name an operation, and not only a layer.
  bool may_name_operation = false;

  /// Whether this cell, in a column that is neither field nor option, may mean a different call.
  [[nodiscard]] bool may_change_call(std::string_view cell) const;
  bool operator==(const TableColumn&) const = default;
};

/// Interprets a header. No two columns get the same field.
std::vector<TableColumn> table_columns(std::string_view family, std::vector<std::string> headings);

/// The heading without any remark in brackets, spaces, dashes and underscores.
std::string normalised_heading(std::string_view heading);

/// How a table's matrices are stored, for rows that do not say.
struct TableOrder {
  bool column_major = false;
  /// A warning of what was assumed; empty if the table says so itself.
  std::string_view assumption{};

  bool operator==(const TableOrder&) const = default;
};

/// The table's order, if the header alone decides it.
std::optional<TableOrder> order_by_header(std::span<const TableColumn> columns);
/// The order, if this row shows it.
std::optional<TableOrder> order_by_row(std::span<const TableColumn> columns,
                                       std::span<const std::string> cells);
/// The order of a table in which nothing shows it.
TableOrder default_order();

/// Reads a row of a table of GEMMs. `why_untuned` is empty unless an option leaves it untuned.
LineContent read_gemm_row(std::span<const TableColumn> columns, std::span<const std::string> cells,
                          const TableOrder& order, const std::string& why_untuned);

/// A CSV or TSV table of one family's problems, as its header describes it.
class ShapeTable {
 public:
  /// A quick test that every header passes and most other lines fail.
  static bool may_be_header(const LogLine& line);
  /// The table that this line starts, if it is a header.
  static std::optional<ShapeTable> of_header(const LogLine& line);

  /// The line without any label or count before its first cell, or comment after its last.
  [[nodiscard]] LogLine row_in(const LogLine& line) const;
  /// A table is row-major or column-major throughout, as the first row that shows an order says.
  /// Returns whether the order is known, after looking at this row.
  bool detect_order(std::string_view row);
  [[nodiscard]] LineContent read(std::string_view row) const;

  /// Whether the row ends inside a quoted cell, and so continues on the next line.
  [[nodiscard]] bool is_continued(std::string_view row) const;
  [[nodiscard]] bool holds_bench_results() const;
  bool operator==(const ShapeTable&) const = default;

 private:
  static std::optional<ShapeTable> of_headings(std::string_view family, std::string_view line,
                                               char separator);
  [[nodiscard]] bool starts_with_label(std::string_view row) const;
  [[nodiscard]] std::string options_in(const std::vector<std::string>& cells) const;
  [[nodiscard]] LineContent read_by_name(const std::vector<std::string>& cells) const;

  std::string_view family_;
  char separator_ = ',';
  std::vector<TableColumn> columns_;
  std::string unused_;  ///< The headings of the columns that are neither fields nor options.
  std::optional<TableOrder> order_;
};

}  // namespace ksweep::interop
