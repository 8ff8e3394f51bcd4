#pragma once

// What launchers, terminals, editors and `uniq -c` add to a line.

#include <cstdint>
#include <string>
#include <string_view>

namespace ksweep::interop {

struct LogLine {
  std::string_view text;
  std::string_view lowered;  ///< The same, in lower case.
  std::uint64_t count = 1;   ///< A number that stood before it.
  bool padded = false;       ///< That was set out as `uniq -c` does, so it surely is a count.

  /// A part, with the same count.
  [[nodiscard]] LogLine part(std::size_t first, std::size_t size = std::string_view::npos) const {
    return {text.substr(first, size), lowered.substr(first, size), count, padded};
  }
};

/// Without colour codes, byte-order marks and zero bytes, and with plain spaces for non-breaking
/// ones. The result may lie in `buffer`.
std::string_view without_control_codes(std::string_view line, std::string& buffer);

/// Without the rank that srun, mpirun or torchrun put first.
LogLine without_label(LogLine line);
/// The same, without a count before or after that, and trimmed.
LogLine without_prefix(LogLine line);

/// Whether a number that is followed by this text, and then by a record, counts the record. It does
/// not if it is MIOpen's process id, or the end of a torn line.
bool could_follow_count(std::string_view lowered);

/// Where a comment starts, or npos. Progress bars, `step #3` and MIOpenDriver's `-#` are none.
std::size_t find_comment(std::string_view line);
/// The same from the start of a record on, where only that flag is none.
std::size_t find_comment_after(std::string_view line, std::size_t start);

}  // namespace ksweep::interop
