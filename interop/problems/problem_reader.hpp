#pragma once

#include <set>

#include "interop/blas/blas_logs.hpp"
#include "interop/problems/call_counter.hpp"
#include "interop/shape_tables/shape_table.hpp"

namespace ksweep::interop {

/// Reads a log or list of any length, in pieces of any size, and adds its calls to a counter. Its
/// memory grows only with the number of distinct problems.
class ProblemReader {
 public:
  ProblemReader(std::string name, CallCounter& counter)
      : name_(std::move(name)), counter_(&counter) {}

  void feed(std::string_view piece);
  /// Throws if the file held no call. `whole` is false for one that is known to be cut short.
  void end(bool whole);

 private:
  enum class Wrap : unsigned char { none, command, entry, row };

  /// A line that cannot be read until later ones have come.
  struct HeldLine {
    std::string text;
    std::uint64_t number, count = 1;
  };

  void take_line(std::string_view raw);
  /// Holds back a file's first lines while it may be YAML, which must be parsed as a whole.
  bool hold_for_yaml(std::string_view line);
  /// Reads the lines that were held back, as YAML or one by one.
  void read_held_lines();
  void read_yaml();
  /// Whether the text continues on the next line, and as what.
  [[nodiscard]] Wrap wrap_of(std::string_view text) const;
  /// Joins the lines of a wrapped command, profile entry or row. Returns true if it took the line.
  bool join_wrapped(std::string_view line, std::uint64_t number);
  void read_line(std::string_view text, const FileLine& place);
  void read_records(FoundRecord found, LogLine line, const FileLine& place);
  void read_whole_record(const FoundRecord& found, LogLine line, const FileLine& place);
  std::optional<ShapeTable> header_in(const LogLine& line);
  bool read_table_line(const LogLine& line, const FileLine& place);
  void read_held_rows();
  /// Counts one record. Logs repeat themselves, so `read` is called only on a cache miss.
  template <class Read>
  void count_record(std::string_view cache_key, const LineFormat& format, std::uint64_t calls,
                    const FileLine& place, Read read);
  void check_torn(LineContent& content, const LineFormat& format, const FileLine& place);
  void clear_cache();

  std::string name_;
  CallCounter* counter_;

  std::uint64_t line_number_ = 1;
  std::string unfinished_;
  bool after_return_ = false, has_line_feeds_ = false;
  std::uint64_t unterminated_line_ = 0;  ///< The number of the last line, if no newline ends it.
  std::vector<HeldLine> held_lines_;
  std::size_t held_bytes_ = 0;
  bool may_be_yaml_ = true, is_yaml_ = false;
  std::string wrapped_;
  std::uint64_t wrapped_at_ = 0;
  std::string clean_, lowered_, cache_key_;

  IdIndex cache_;  ///< Numbers the hashes of the cached records.
  /// Each record's first increment, and then the end of them all.
  std::vector<std::size_t> starts_{0};
  std::vector<CallCounter::Increment> increments_;
  std::size_t cache_hits_ = 0;  ///< Since the cache was last full.
  bool cache_pays_ = true;
  std::set<const LineFormat*> seen_in_full_;
  std::optional<ShapeTable> table_;
  std::vector<HeldLine> held_rows_;  ///< The rows before the one that shows the table's order.
  IdIndex non_headers_;

  Tf32Tracker tf32_;
  bool has_call_ = false, is_log_ = false;
  std::string first_error_, why_no_problem_;
};

/// Like `read_problem_files`, but leaves the problems packed, which takes far less memory.
CallCounter count_calls(std::span<const std::string> paths);

}  // namespace ksweep::interop
