#pragma once

#include "interop/problems/log_line.hpp"
#include "interop/problems/problem_list.hpp"

namespace ksweep::interop {

/// A format of the lines of logs and lists. log_formats.cpp has the tables of all formats.
struct LineFormat {
  enum Trait : unsigned char {
    keeps_case = 1,  ///< `read` gets the whole line unchanged, instead of the record in lower case.
    interleaves = 2,    ///< Several processes write the log, so one record may interrupt another.
    may_end_early = 4,  ///< Short lines are normal, so only the last line of a file can be torn.
  };

  /// For the message that lists the formats; empty for a variant of another.
  std::string_view name;
  /// The library that logs in this format; empty if people write it. A malformed line of a
  /// library's log is skipped as torn, while one that a person wrote is an error.
  std::string_view library{};
  LineContent (*read)(std::string_view) = nullptr;
  unsigned traits = 0;

  [[nodiscard]] bool has(Trait trait) const { return (traits & trait) != 0; }
};

struct FoundRecord {
  const LineFormat* format = nullptr;  ///< Null if no record was found.
  std::size_t start = 0;
  /// The end of the keyword. The next record can start only from here on.
  std::size_t keyword_end = 0;
};

/// Finds the first record, at or after `from`, of any format that has a keyword.
FoundRecord find_keyword_record(std::string_view lowered, std::size_t from);
/// The format of a line without a keyword, or null if it has none.
const LineFormat* find_bare_format(const LogLine& line);

/// These two have no `read`, since their lines cannot be read one at a time.
inline constexpr LineFormat kTableFormat{"CSV and TSV tables with a header such as m,n,k"};
inline constexpr LineFormat kYamlFormat{"the YAML files of rocblas-bench and hipblaslt-bench"};
std::string format_names();

// The readers of the tools that have no header of their own.

/// Rows of PyTorch's TunableOp files, such as `GemmTunableOp_Half_TN,tn_64_32_16_ld_16_16_64,...`.
std::size_t find_tunable_op(KeywordMatch match);
LineContent read_tunable_op(std::string_view record);
/// The `Validator` rows at the top of such a file, which give only versions.
std::size_t find_validator(KeywordMatch match);

/// Whether the line runs MIOpenDriver, or holds its arguments for a convolution and is not one of
/// rocMLIR's lines, which look much the same.
bool is_miopen_line(std::string_view line);
/// Gives a problem for each direction that the line runs.
LineContent read_miopen_line(std::string_view line);

/// Whether the line runs ckProfiler, or holds its arguments for a grouped convolution.
bool is_ck_profiler_line(std::string_view line);
LineContent read_ck_profiler_line(std::string_view line);

}  // namespace ksweep::interop
