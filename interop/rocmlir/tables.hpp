#pragma once

// The columns of rocMLIR's tuning files, for reading and for writing them.

#include "common/json/json.hpp"

namespace ksweep::interop::rocmlir {

struct Column {
  /// The dialect with an index column has the `oldest`, and today's has the `later` too.
  enum class Age : unsigned char { oldest, later, rare };

  std::string_view heading;    ///< In a .tsv.debug.
  std::string_view name;       ///< The imported family's parameter.
  std::string_view flag;       ///< In a problem line.
  std::string_view otherwise;  ///< Its value where it is absent; empty if it cannot be.
  Age age = Age::oldest;
  std::string_view from_builtin{};  ///< An expression over the built-in family, if not `name`.
};

struct Operation {
  /// That of the built-in family. The imported one has `kImported` before it.
  std::string_view name;
  std::string_view mark;  ///< A heading that only it has.
  std::span<const Column> columns;
  std::size_t before_chip;  ///< The columns that come before those of the device.
  /// An expression over the built-in family: whether the columns can say its problem.
  std::string_view expressible;
  std::string_view manifest;  ///< JSON: its flops, sizes and derived values.
};
inline constexpr std::string_view kImported = "rocmlir_";
std::span<const Operation> operations();

/// The operation's manifest, with the metrics.
Json manifest_of(const Operation& operation);

/// Every field of any layout, in one order, and last `perfConfig`, which keeps the text. A field
/// that the layout lacks is -1; `known` is false if that holds for all.
Json parse_perf_config(const std::string& text, std::string_view chip, bool& known);

/// Between a problem line's spelling of a value, such as `NCHW`, and a column's, such as `kcyx`.
std::string column_text(std::string_view name, std::string_view in_line);
std::string line_text(std::string_view name, std::string_view in_column);

}  // namespace ksweep::interop::rocmlir
