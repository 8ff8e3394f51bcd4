#pragma once

// The columns of rocMLIR's tuning files, for reading and for writing them.

#include "common/json/json.hpp"

namespace ksweep::interop::rocmlir {

struct Column {
  /// Which files have the column. The indexed dialect has the `oldest`, and today's adds the
  /// `later`. A `rare` one is written only if a problem needs it.
  enum class Age : unsigned char { oldest, later, rare };

  std::string_view heading;    ///< In a .tsv.debug.
  std::string_view name;       ///< The imported family's parameter.
  std::string_view flag;       ///< In a problem line.
  std::string_view otherwise;  ///< Its value if it is absent; empty if it is required.
  Age age = Age::oldest;
  /// Its value as an expression over the built-in family; empty if that is just `name`.
  std::string_view from_builtin{};
};

struct Operation {
  /// The built-in family's name. The imported family's is this with the prefix `kImported`.
  std::string_view name;
  std::string_view mark;  ///< A heading that only this operation has.
  std::span<const Column> columns;
  std::size_t before_chip;  ///< How many columns precede those of the device.
  /// An expression over the built-in family, true if the columns can describe its problem.
  std::string_view expressible;
  std::string_view manifest;  ///< The flops, sizes and derived values of its manifest, as JSON.
};
inline constexpr std::string_view kImported = "rocmlir_";
std::span<const Operation> operations();

/// The operation's manifest, with the metrics.
Json manifest_of(const Operation& operation);

/// Splits a perfConfig into the fields of all its versions, in one fixed order, followed by
/// `perfConfig` with the text itself. A field that this version lacks is -1. If the version is
/// unknown, all fields are -1 and `known` is false.
Json parse_perf_config(const std::string& text, std::string_view chip, bool& known);

/// Convert between a problem line's spelling of a value, such as `NCHW`, and a column's, `kcyx`.
std::string column_text(std::string_view name, std::string_view in_line);
std::string line_text(std::string_view name, std::string_view in_column);

}  // namespace ksweep::interop::rocmlir
