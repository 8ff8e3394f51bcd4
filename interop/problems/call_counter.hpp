#pragma once

#include <deque>

#include "common/support/id_index.hpp"
#include "interop/problems/line_formats.hpp"

namespace ksweep::interop {

struct Place {
  std::string_view file;
  std::uint64_t line;

  [[nodiscard]] std::string describe() const;
};

/// Adds up the calls of equal problems, and the lines that are skipped for one reason.
///
/// A library may log each call in several formats at once. So of one library's formats, a problem
/// takes the highest count, and only different libraries add up.
class CallCounter {
 public:
  /// A part of what a line adds.
  struct Increment {
    enum class To : unsigned char { problem, untuned, skipped_lines };
    To to;
    std::uint32_t index;
    std::uint64_t calls = 0;
    double flops = 0;  ///< Of untuned calls.
  };

  /// Appends what the line adds. Throws if there are too many problems.
  void prepare(const LineContent& content, const LineFormat& format, const Place& place,
               std::vector<Increment>& addends);
  void add(std::span<const Increment> addends, std::uint64_t times);
  void skip(std::string_view reason, const Place& place,
            SkippedLines::Kind kind = SkippedLines::Kind::whole);

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  /// They are in the order of their first lines.
  [[nodiscard]] ListedProblem problem(std::size_t index) const;
  [[nodiscard]] std::vector<SkippedLines> skipped() const;
  [[nodiscard]] std::vector<UntunedCalls> untuned() const;

 private:
  /// One problem's calls in one format.
  struct Counter {
    const LineFormat* format;
    std::uint64_t calls = 0;
    std::size_t next = 0;  ///< The same problem's next counter; 0 after the last.
  };
  /// The calls in one format that are left untuned for one reason.
  struct UntunedCounter {
    const LineFormat* format;
    UntunedCalls sum;
  };
  struct Entry {
    std::string packed;  ///< Its family and values, which take twenty times the room when unpacked.
    std::size_t file;
    std::uint64_t line;
    std::size_t counter;
  };

  std::size_t word_index(std::string_view word);
  void pack(const ListedProblem& problem);
  std::size_t skip_index(std::string_view reason, const Place& place, SkippedLines::Kind kind);
  std::size_t counter_of(const ListedProblem& problem, const LineFormat& format,
                         const Place& place);
  std::size_t untuned_counter_of(const SkippedLines& lines, const LineFormat& format);
  /// The calls, and whether some were logged twice.
  [[nodiscard]] std::pair<std::uint64_t, bool> calls_of(const Entry& entry) const;

  std::deque<Entry> entries_;
  IdIndex positions_;  ///< By the hash of `packed`.
  std::deque<Counter> counters_;
  std::vector<std::string> words_;
  IdIndex word_indices_;
  std::string packed_;
  std::vector<SkippedLines> skipped_;
  std::vector<UntunedCounter> untuned_;
};

}  // namespace ksweep::interop
