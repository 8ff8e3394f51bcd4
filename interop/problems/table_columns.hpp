#pragma once

// What the headings of a table of shapes stand for. All text is in lower case.

#include <string>
#include <string_view>
#include <vector>

namespace ksweep::interop {

inline constexpr std::string_view kCallsColumn = "call_count";

struct TableColumn {
  std::string heading;
  /// A field of a GEMM call or a parameter of another family; empty if the column is neither.
  std::string_view field{};
  /// It is no field, yet its heading speaks of something that changes the result.
  bool is_option = false;
  /// It is no field, and nothing in its heading shows that a cell of `true` is harmless.
  bool may_be_switch = false;

  /// It is no field, and its heading shows no label, measurement or setting of a kernel.
  bool is_unknown = false;
  /// It is no field, and its cells may name an operation as well as a layer.
  bool may_name_operation = false;

  /// Whether a row with this cell may be another call, though the column is no field or option.
  [[nodiscard]] bool casts_doubt(std::string_view cell) const;
  bool operator==(const TableColumn&) const = default;
};

/// No field is given to two columns.
std::vector<TableColumn> table_columns(std::string_view family, std::vector<std::string> headings);

/// Without a remark in brackets, spaces, dashes and underscores.
std::string squeezed(std::string_view heading);

}  // namespace ksweep::interop
