#pragma once

#include <deque>

#include "common/support/id_index.hpp"
#include "interop/log_formats.hpp"

namespace ksweep::interop {

/// A line of a file.
struct FileLine {
  std::string_view file;
  std::uint64_t line;

  [[nodiscard]] std::string describe() const;
};

/// Sums the calls of each distinct problem, and counts the skipped lines by reason.
///
/// A library may log each call in several formats at once. A problem therefore takes the highest
/// count among one library's formats, and only the counts of different libraries add up.
class CallCounter {
 public:
  /// One change that a line makes to the counters. A repeated line applies the same ones again.
  struct Increment {
    enum class To : unsigned char { problem, untuned, skipped_lines };
    To to;
    std::uint32_t index;
    std::uint64_t calls = 0;
    double flops = 0;  ///< Only for untuned calls.
  };

  /// Appends a line's increments, without applying them. Throws if there are too many problems.
  void prepare(const LineContent& content, const LineFormat& format, const FileLine& place,
               std::vector<Increment>& increments);
  void add(std::span<const Increment> increments, std::uint64_t times);
  void skip(std::string_view reason, const FileLine& place,
            SkippedLines::Kind kind = SkippedLines::Kind::whole);

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  /// Problems are numbered in the order of their first lines.
  [[nodiscard]] ListedProblem problem(std::size_t index) const;
  [[nodiscard]] std::vector<SkippedLines> skipped() const;
  [[nodiscard]] std::vector<UntunedCalls> untuned() const;
  [[nodiscard]] const std::vector<std::string>& libraries() const { return libraries_; }

 private:
  /// One problem's calls in one format.
  struct Counter {
    const LineFormat* format;
    std::uint64_t calls = 0;
    std::size_t next = 0;  ///< The index of the problem's next counter; 0 after the last.
  };
  /// The calls in one format that are left untuned for one reason.
  struct UntunedCounter {
    const LineFormat* format;
    UntunedCalls sum;
  };
  struct Entry {
    /// The problem's family and values. Unpacked, they take twenty times the memory.
    std::string packed;
    std::uint32_t file, ran;  ///< Indices of words.
    std::uint64_t line;
    std::size_t counter;
  };

  std::size_t word_index(std::string_view word);
  void pack(const ListedProblem& problem);
  std::size_t skip_index(std::string_view reason, const FileLine& place, SkippedLines::Kind kind);
  std::size_t counter_of(const ListedProblem& problem, const LineFormat& format,
                         const FileLine& place);
  std::size_t untuned_counter_of(const SkippedLines& lines, const LineFormat& format);
  /// The problem's calls, and whether any were logged in two formats.
  [[nodiscard]] std::pair<std::uint64_t, bool> calls_of(const Entry& entry) const;

  std::deque<Entry> entries_;
  IdIndex positions_;  ///< By the hash of `packed`.
  std::deque<Counter> counters_;
  std::vector<std::string> words_;
  IdIndex word_indices_;
  std::string packed_;
  std::vector<SkippedLines> skipped_;
  std::vector<UntunedCounter> untuned_;
  std::vector<std::string> libraries_;
};

}  // namespace ksweep::interop
