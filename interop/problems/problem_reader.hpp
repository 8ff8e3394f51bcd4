#pragma once

#include <set>

#include "interop/problems/call_counter.hpp"
#include "interop/problems/shape_table.hpp"

namespace ksweep::interop {

/// Reads a file of any length, in pieces of any size. Memory grows only with the distinct problems.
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
  /// A YAML file must be read whole, so a file's first lines wait while it may be one.
  bool hold_for_yaml(std::string_view line);
  /// Reads those lines, as YAML or one by one.
  void release_head();
  void read_yaml();
  /// How the text goes on in the next line.
  [[nodiscard]] Wrap wrap_of(std::string_view text) const;
  /// Joins the lines of a wrapped shell command, profile entry or row. True if it took the line.
  bool gather(std::string_view line, std::uint64_t number);
  void read_line(std::string_view text, const Place& place);
  void read_records(FoundRecord found, LogLine line, const Place& place);
  void read_whole_record(const FoundRecord& found, LogLine line, const Place& place);
  std::optional<ShapeTable> header_in(const LogLine& line);
  bool read_table_line(const LogLine& line, const Place& place);
  void read_held_rows();
  /// A log repeats itself, so each distinct record is parsed once.
  template <class Read>
  void apply(std::string_view cache_key, const LineFormat& format, std::uint64_t calls,
             const Place& place, Read read);
  void judge(LineContent& content, const LineFormat& format, const Place& place);
  void forget();

  std::string name_;
  CallCounter* counter_;

  std::uint64_t number_ = 1;
  std::string unfinished_;
  bool after_return_ = false, has_line_feeds_ = false;
  std::uint64_t unterminated_line_ = 0;  ///< The last line, if it has no end.
  std::vector<HeldLine> head_;
  std::size_t head_bytes_ = 0;
  bool may_be_yaml_ = true, is_yaml_ = false;
  std::string wrapped_;
  std::uint64_t wrapped_at_ = 0;
  std::string clean_, lowered_, cache_key_;

  IdIndex known_;                       ///< The hashes of records.
  std::vector<std::size_t> starts_{0};  ///< Where each one's addends start, and where they all end.
  std::vector<CallCounter::Increment> addends_;
  std::size_t repeats_ = 0;  ///< Since `known_` was last full.
  bool repeats_itself_ = true;
  std::set<const LineFormat*> seen_in_full_;
  std::optional<ShapeTable> table_;
  std::vector<HeldLine> held_rows_;  ///< Those before the row that shows the table's order.
  IdIndex no_headers_;

  bool rocblas_tf32_ = false;  ///< As the last `rocblas_set_math_mode` of a trace has left it.
  bool script_tf32_ = false;   ///< As the last variable that a script sets for it has left it.
  bool has_call_ = false, is_log_ = false;
  std::string first_error_, why_none_;
};

/// What `read_problem_files` reads, before it is unpacked.
CallCounter count_calls(std::span<const std::string> paths);

}  // namespace ksweep::interop
