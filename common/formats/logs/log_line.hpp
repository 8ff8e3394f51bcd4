#pragma once

// What launchers, terminals and `uniq -c` add to a line.

#include <cstdint>
#include <string>
#include <string_view>

namespace ksweep {

struct LogLine {
  std::string_view text;
  std::string_view lowered;  ///< The same, in lower case.
  std::uint64_t count = 1;   ///< A number that stood before it.
  bool surely_counted =
      false;  ///< That was padded as `uniq -c` does, so it is no part of the line.

  /// The rest, as a line of its own.
  [[nodiscard]] LogLine from(std::size_t position) const {
    return {text.substr(position), lowered.substr(position)};
  }
};

/// Without colour codes and zero bytes, and with plain spaces for non-breaking ones. The result may
/// lie in `buffer`.
std::string_view without_control_codes(std::string_view line, std::string& buffer);

/// Without the rank that srun, mpirun or torchrun put first.
LogLine without_label(LogLine line);
/// The same, without a count before or after that, and trimmed.
LogLine without_prefix(LogLine line);

/// Whether a number that is followed by this text, and then by a record, counts the record. It does
/// not if it is MIOpen's process id, or the end of a torn line.
bool could_follow_count(std::string_view lowered);

}  // namespace ksweep
