#pragma once

#include <deque>
#include <unordered_map>

#include "common/formats/logs/line_formats.hpp"

namespace ksweep {

struct Place {
  std::string_view file;
  std::uint64_t line;
};

/// Adds up the calls of equal problems, and the lines that are skipped for one reason.
///
/// A library may log each call in several formats at once. So of one library's formats, a problem
/// takes the highest count, and only different libraries add up.
class Tally {
 public:
  /// What a line adds.
  struct Effect {
    std::vector<std::pair<std::size_t, std::uint64_t>> problems;  ///< A counter, and its calls.
    std::vector<std::size_t> skips;
  };

  Effect prepare(const LineContent& content, const LineFormat& format, const Place& place);
  void add(const Effect& effect, std::uint64_t times);
  const SkippedLines& skip(std::string_view reason, const Place& place,
                           SkippedLines::Kind kind = SkippedLines::Kind::whole);
  [[nodiscard]] const SkippedLines& skipped(std::size_t index) const { return skipped_[index]; }

  ProblemList take();

 private:
  /// One problem's calls in one format.
  struct Counter {
    const LineFormat* format;
    std::uint64_t calls = 0;
  };
  struct Entry {
    std::string bytes;  ///< Its family and values, which take ten times the room when unpacked.
    std::string origin;
    std::vector<std::size_t> counters{};
  };

  std::size_t skip_index(std::string_view reason, const Place& place, SkippedLines::Kind kind);
  std::size_t counter_of(const ListedProblem& problem, const LineFormat& format,
                         const Place& place);

  std::deque<Entry> entries_;
  std::unordered_map<std::uint64_t, std::size_t> positions_;
  std::vector<Counter> counters_;
  std::vector<SkippedLines> skipped_;
};

}  // namespace ksweep
