#pragma once

#include "interop/problems/log_line.hpp"
#include "interop/problems/problem_list.hpp"

namespace ksweep::interop {

struct LineFormat {
  enum Trait : unsigned char {
    keeps_case = 1,  ///< `read` gets the whole line as it is, and not the record in lower case.
    is_shared = 2,   ///< Several processes may write into one another's lines.
    varies = 4,      ///< Lines that end early are usual, so only a file's last one may be torn.
  };

  std::string_view name;
  /// The library that logs in it; empty if people write it. A malformed line of a log is taken for
  /// a torn one.
  std::string_view library{};
  LineContent (*read)(std::string_view) = nullptr;
  unsigned traits = 0;

  [[nodiscard]] bool has(Trait trait) const { return (traits & trait) != 0; }
};

struct FoundRecord {
  const LineFormat* format = nullptr;  ///< Null if there is none.
  std::size_t start = 0;
  std::size_t known_to = 0;  ///< Another record can start only from here on.
};

/// The first record, from that position on, of the formats that name their program or library.
FoundRecord find_named_record(std::string_view lowered, std::size_t from);
/// The format of a line that is known only by its looks; null if there is none.
const LineFormat* find_bare_format(const LogLine& line);

/// Its rows are known only by the header above them.
inline constexpr LineFormat kTableFormat{"CSV and TSV tables with a header such as m,n,k"};
inline constexpr LineFormat kYamlFormat{"the YAML files of rocblas-bench and hipblaslt-bench"};
std::string format_names();

}  // namespace ksweep::interop
