#pragma once

// A row of a table of GEMMs. Its cells are in lower case, one for each column.

#include "interop/problems/problem_list.hpp"
#include "interop/problems/table_columns.hpp"

namespace ksweep::interop {

/// How a table's matrices lie in memory, where a row does not say.
struct TableOrder {
  bool column_major = false;
  std::string_view assumption{};  ///< For a warning; empty if the table says so itself.

  bool operator==(const TableOrder&) const = default;
};

/// The order, if the header alone settles it.
std::optional<TableOrder> order_by_header(std::span<const TableColumn> columns);
/// The order, if this row shows it.
std::optional<TableOrder> order_by_row(std::span<const TableColumn> columns,
                                       std::span<const std::string> cells);
/// The order of a table in which nothing shows it.
TableOrder usual_order();

/// `why_untuned` is empty unless one of the row's options leaves it untuned.
LineContent read_gemm_row(std::span<const TableColumn> columns, std::span<const std::string> cells,
                          const TableOrder& order, const std::string& why_untuned);

}  // namespace ksweep::interop
