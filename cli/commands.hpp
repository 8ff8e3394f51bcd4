#pragma once

#include <cstddef>

#include "cli/arguments.hpp"

namespace ksweep::cli {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitWorkRemains = 75;

struct Command {
  std::string name;
  std::string operands;  ///< For the usage line.
  std::size_t least_operands, most_operands;
  std::string summary;
  std::vector<Option> options;
  int (*action)(const Arguments&);
};

// One file each.
Command run_command();
Command show_command();
Command replay_command();
Command shrink_command();
Command rebuild_command();
Command problems_command();
Command instances_command();
Command devices_command();

std::string version();
void print_error(std::string_view message);
void print_warning(std::string_view message);

}  // namespace ksweep::cli
