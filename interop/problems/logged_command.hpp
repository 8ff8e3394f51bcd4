#pragma once

#include <optional>
#include <vector>

#include "interop/problems/log_line.hpp"

namespace ksweep::interop {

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
