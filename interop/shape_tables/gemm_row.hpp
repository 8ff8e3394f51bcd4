#pragma once

// Reads a row of a table of GEMMs. The cells are in lower case, one for each column.

#include "interop/problems/problem_list.hpp"
#include "interop/shape_tables/table_columns.hpp"

namespace ksweep::interop {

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

/// `why_untuned` is empty unless one of the row's options leaves it untuned.
LineContent read_gemm_row(std::span<const TableColumn> columns, std::span<const std::string> cells,
                          const TableOrder& order, const std::string& why_untuned);

}  // namespace ksweep::interop
