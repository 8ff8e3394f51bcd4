#pragma once

// Finds the record or command in a line, past what launchers, terminals, editors and `uniq -c` add.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ksweep::interop {

struct LogLine {
  std::string_view text;
  std::string_view lowered;  ///< The same, in lower case.
  std::uint64_t count = 1;   ///< A number that preceded the text, which may be a count of repeats.
  bool padded = false;       ///< Whether the number was padded as by `uniq -c`, and so is a count.

  /// A substring, with the same count.
  [[nodiscard]] LogLine part(std::size_t first, std::size_t size = std::string_view::npos) const {
    return {text.substr(first, size), lowered.substr(first, size), count, padded};
  }
};

/// The text of a line on both sides of a keyword that may mark a record, in lower case. A format's
/// `find_` function returns where in `before` its record starts, or npos if there is none.
struct KeywordMatch {
  std::string_view before, after;
};

/// Removes colour codes, byte-order marks and zero bytes, and replaces non-breaking spaces. The
/// result may point into `buffer`.
std::string_view without_control_codes(std::string_view line, std::string& buffer);

/// Removes the rank label that srun, mpirun or torchrun put first.
LogLine without_label(LogLine line);
/// Removes the label, a count before or after it, and surrounding spaces.
LogLine without_prefix(LogLine line);

/// Whether a leading number is a record's count, given the text between the two. It is not if it is
/// MIOpen's process id, or the end of a torn line.
bool could_follow_count(std::string_view lowered);

/// Where a comment starts, or npos. Progress bars, `step #3` and MIOpenDriver's `-#` start none.
std::size_t find_comment(std::string_view line);
/// The same within a record that begins at `start`, where any `#` but that flag starts a comment.
std::size_t find_comment_after(std::string_view line, std::size_t start);

/// A program's command line, as it stands in a log or a script.
struct LoggedCommand {
  std::string_view prefix;             ///< What comes before the program's name.
  std::vector<std::string> arguments;  ///< Without a shell's quotes, redirections and pipes.
};

/// Finds the program, in any letter case, with any folder and with or without `.exe`.
std::optional<LoggedCommand> find_command(std::string_view line, std::string_view program);

/// The same, but if the program is missing, the whole line is taken as its arguments.
LoggedCommand read_command(std::string_view line, std::string_view program);

/// For a keyword that is a program's name: the record starts there if arguments follow.
std::size_t find_program(KeywordMatch match);

}  // namespace ksweep::interop
