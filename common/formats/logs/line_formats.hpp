#pragma once

#include "common/formats/logs/log_line.hpp"
#include "common/formats/problem_list.hpp"

namespace ksweep {

struct LineFormat {
  std::string_view name;
  /// The library that logs in it; empty if people write it. A malformed line of a log is taken for
  /// a torn one.
  std::string_view library{};
  /// A word by which its records are found, anywhere on a line.
  std::string_view marker{};
  /// Where the record starts, given where the marker does; npos if this is none after all.
  std::size_t (*start)(const LogLine& line, std::size_t marker) = nullptr;
  /// Gets the record in lower case, or with `keeps_case` the whole line as it is.
  LineContent (*read)(std::string_view) = nullptr;
  bool keeps_case = false;

  [[nodiscard]] std::size_t find(const LogLine& line) const;
};

std::span<const LineFormat> line_formats();
/// Its rows are known only by the header above them.
inline constexpr LineFormat kTableFormat{"CSV and TSV tables with a header such as m,n,k"};
std::string format_names();

}  // namespace ksweep
