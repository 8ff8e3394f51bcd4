#pragma once

#include "interop/problems/log_line.hpp"
#include "interop/shape_tables/gemm_row.hpp"

namespace ksweep::interop {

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
