#pragma once

// The meanings of the headings of a table of shapes. All text is in lower case.

#include <string>
#include <string_view>
#include <vector>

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

}  // namespace ksweep::interop
