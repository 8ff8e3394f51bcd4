#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ksweep::interop {

/// A program's command line, as it stands in a log or a script.
struct LoggedCommand {
  std::string_view prefix;             ///< What comes before the program's name.
  std::vector<std::string> arguments;  ///< Without a shell's quotes, redirections and pipes.
};

/// Finds the program, in any letter case, with any folder and with or without `.exe`.
std::optional<LoggedCommand> find_command(std::string_view line, std::string_view program);

/// The same, but a line that lacks the program is taken for its arguments.
LoggedCommand read_command(std::string_view line, std::string_view program);

}  // namespace ksweep::interop
