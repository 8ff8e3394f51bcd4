#pragma once

#include "interop/blas/gemm_row.hpp"
#include "interop/problems/log_line.hpp"

namespace ksweep::interop {

/// A CSV or TSV table of one family's problems, known by its header.
class ShapeTable {
 public:
  /// A quick test, which every header passes.
  static bool may_be_header(const LogLine& line);
  /// Nothing if the line is no header.
  static std::optional<ShapeTable> of_header(const LogLine& line);

  /// The line without what stands before its first cell, or a comment after its last.
  [[nodiscard]] LogLine row_in(const LogLine& line) const;
  /// A table has one order, row-major or column-major, which the first row that shows it settles.
  /// False while none has.
  bool settle_order(std::string_view row);
  [[nodiscard]] LineContent read(std::string_view row) const;

  /// A quoted cell may hold line breaks.
  [[nodiscard]] bool goes_on(std::string_view row) const;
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
