#include "interop/shape_tables/shape_table.hpp"

#include <algorithm>

#include "interop/blas/blas_call.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {
namespace {

using F = BlasField;

struct Row {
  std::span<const TableColumn> columns;
  std::span<const std::string> cells;

  /// The cell of this field; empty if there is no such column.
  std::string_view operator[](std::string_view field) const {
    const auto column = std::ranges::find(columns, field, &TableColumn::field);
    if (column == columns.end()) return {};
    return cells[static_cast<std::size_t>(column - columns.begin())];
  }
};

bool has_field(std::span<const TableColumn> columns, std::string_view fields) {
  return std::ranges::any_of(words(fields), [&](std::string_view field) {
    return std::ranges::count(columns, field, &TableColumn::field) > 0;
  });
}

/// AITER's tables list linear layers, whose weights are stored n x k.
bool lists_linear_layers(std::span<const TableColumn> columns) {
  return !has_field(columns, "transa transb layout order b b_order") &&
         std::ranges::any_of(columns, [](const TableColumn& column) {
           return column.heading == "bpreshuffle" || column.heading == "scaleab";
         });
}

bool has_only(std::string_view text, std::size_t size, std::string_view letters) {
  return text.size() == size && text.find_first_not_of(letters) == kNotFound;
}

/// Whether the word means column-major. CUTLASS also says `n` for that, and `t` for row-major.
std::optional<bool> is_column_major(std::string_view order) {
  if (order.starts_with("col") || order == "c" || order == "n") return true;
  if (order.starts_with("row") || order == "r" || order == "t") return false;
  return std::nullopt;
}

/// The orders of A, B and the output, where the row gives them.
using Orders = std::array<std::string_view, 3>;

/// The cell is `TN` for the two transposes, `rcr` for the three orders, or one order for all.
void read_layout(std::string_view cell, BlasCall& call, Orders& orders) {
  if (has_only(cell, 2, "ntc")) {
    call.set(F::transa, cell.substr(0, 1));
    call.set(F::transb, cell.substr(1));
  } else if (has_only(cell, 3, "rc")) {
    orders = {cell.substr(0, 1), cell.substr(1, 1), cell.substr(2)};
  } else if (cell.starts_with("row") || cell.starts_with("col")) {
    orders[2] = cell;
  } else if (!cell.empty()) {
    fail("the transposes must be NN, NT, TN or TT, not '{}'", excerpt(cell));
  }
}

/// Reads cells such as `f16:row`. CUTLASS says `void` for a C that is not read.
void read_operands(const Row& row, BlasCall& call, Orders& orders) {
  constexpr auto kOperands = std::to_array<std::pair<std::string_view, F>>(
      {{"a", F::a_type}, {"b", F::b_type}, {"c", F::c_type}, {"d", F::d_type}});
  for (std::size_t i = 0; i < kOperands.size(); ++i) {
    const std::string_view cell = row[kOperands.at(i).first];
    if (cell.starts_with("void")) continue;
    const std::size_t colon = cell.find(':');
    call.set(kOperands.at(i).second, cell.substr(0, colon));
    if (colon == kNotFound) continue;
    const std::string_view order = cell.substr(colon + 1);
    if (i == 3 && !orders[2].empty() && orders[2] != order && !is_off(call.text(F::beta)))
      call.leave_untuned("a C in another order than D");
    orders.at(std::min<std::size_t>(i, 2)) = order;
  }
}

/// An operand that is stored in the opposite order to the output counts as transposed.
void set_orders(const Orders& orders, BlasCall& call) {
  if (std::ranges::any_of(
          orders, [](std::string_view order) { return !order.empty() && !is_column_major(order); }))
    call.leave_untuned("a tiled matrix layout");
  call.column_major = is_column_major(orders[2]).value_or(call.column_major);
  for (const auto& [field, order] : {std::pair(F::transa, orders[0]), {F::transb, orders[1]}}) {
    if (is_column_major(order).value_or(call.column_major) != call.column_major)
      call.set(field, call.transposed(field) ? "n" : "t");
  }
}

/// CUTLASS's tensor cores take f32 as TF32, as 3xTF32 or as 16 bits. Only a kernel's name says
/// which.
void set_math_mode(const Row& row, BlasCall& call) {
  if (row["op_class"].ends_with("tensorop")) call.set(F::math_mode, row["op_class"]);
  for (std::size_t i = 0; i < row.columns.size(); ++i) {
    const std::string& cell = row.cells[i];
    if (row.columns[i].may_name_operation && (contains(cell, "tf32") || contains(cell, "xf32")))
      call.set(F::math_mode, cell);
  }
}

/// What a row leaves out is as in the operation `scaled_gemm`.
void set_fp8_defaults(BlasCall& call) {
  for (const F field : {F::scale_a, F::scale_b}) call.set(field, call.text(field, "tensor"));
  if (call.has(F::c_type) || call.has(F::d_type)) return;
  call.set(F::d_type, "bf16");
  call.notes.emplace_back("no out_type is given for fp8, so it is bf16");
}

}  // namespace

std::optional<TableOrder> order_by_header(std::span<const TableColumn> columns) {
  if (has_field(columns, "transa transb layout order")) return std::nullopt;
  if (!lists_linear_layers(columns)) return default_order();
  return TableOrder{false,
                    "the table gives no layout but has AITER's columns, so its rows are taken for "
                    "row-major linear layers, with trans_b=true"};
}

std::optional<TableOrder> order_by_row(std::span<const TableColumn> columns,
                                       std::span<const std::string> cells) {
  const Row row{columns, cells};
  if (!row["order"].empty()) return TableOrder{row["order"].starts_with("col")};
  for (const std::string_view cell : {row["transa"], row["transb"], row["layout"]}) {
    if (cell.empty()) continue;
    if (has_only(cell, 1, "ntc") || has_only(cell, 2, "ntc")) {
      return TableOrder{true,
                        "transposes are spelt as in BLAS, so the layout is assumed to be "
                        "column-major; a column 'order' can say row or column"};
    }
    return TableOrder{
        false, "the layout is assumed to be row-major; a column 'order' can say row or column"};
  }
  return std::nullopt;
}

TableOrder default_order() {
  return {false,
          "the table gives no layout, so it is assumed to be row-major, with A as m x k and B as "
          "k x n; columns 'trans_a', 'trans_b' and 'order' can say otherwise"};
}

LineContent read_gemm_row(std::span<const TableColumn> columns, std::span<const std::string> cells,
                          const TableOrder& order, const std::string& why_untuned) {
  const Row row{columns, cells};
  BlasCall call;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const F field = blas_field(columns[i].field);
    if (field != F::other) call.set(field, cells[i]);
  }
  if (!why_untuned.empty()) call.leave_untuned(why_untuned);
  const std::string_view kind = row["gemm_kind"];
  if (!kind.empty() && kind != "universal" && kind != "gemm")
    call.leave_untuned(fmt::format("the gemm_kind {}", excerpt(kind)));
  set_math_mode(row, call);
  const std::string_view whole = row["order"];
  if (!whole.empty() && !whole.starts_with("row") && !whole.starts_with("col"))
    fail("order must be row or column, not '{}'", excerpt(whole));
  call.column_major = whole.empty() ? order.column_major : whole.starts_with("col");
  if (lists_linear_layers(columns)) call.set(F::transb, "true");
  Orders orders{row["a_order"], row["b_order"], row["d_order"]};
  read_layout(row["layout"], call, orders);
  read_operands(row, call, orders);
  set_orders(orders, call);
  if (call.has_fp8_inputs()) set_fp8_defaults(call);
  if (whole.empty() && orders[2].empty() && !order.assumption.empty())
    call.notes.emplace_back(order.assumption);
  return call.content();
}

}  // namespace ksweep::interop
