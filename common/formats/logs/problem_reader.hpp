#pragma once

#include <unordered_map>

#include "common/formats/logs/line_formats.hpp"
#include "common/formats/logs/shape_table.hpp"
#include "common/formats/logs/tally.hpp"

namespace ksweep {

/// Reads files of any length, in pieces of any size. Its memory grows only with the distinct
/// problems.
class ProblemReader {
 public:
  void begin(std::string name);
  void feed(std::string_view piece);
  /// Throws if the file held no problem. `whole` is false for one that is known to be cut short.
  void end(bool whole);
  ProblemList take() { return tally_.take(); }

 private:
  void take_line(std::string_view raw);
  /// Gathers a profile entry that a YAML writer has wrapped. True if it took the line.
  bool gather(std::string_view line);
  void read_line(std::string_view line, std::uint64_t number);
  void read_record(const LineFormat& format, LogLine line, std::size_t start, const Place& place);
  bool read_row(const LogLine& line, const Place& place);
  /// A log repeats itself, so each distinct record is parsed once.
  template <class Read>
  void apply(std::uint64_t key, const LineFormat& format, std::uint64_t calls, const Place& place,
             Read read);

  Tally tally_;
  std::unordered_map<std::uint64_t, Tally::Effect> known_;

  std::string name_;
  std::uint64_t number_ = 0;
  std::string unfinished_;
  bool after_return_ = false;
  std::string wrapped_;
  std::uint64_t wrapped_at_ = 0;
  std::string clean_, lowered_, key_;
  std::optional<ShapeTable> table_;
  bool has_problem_ = false, is_log_ = false;
  std::string first_error_, why_none_;
};

}  // namespace ksweep
