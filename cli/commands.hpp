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

Command run_command();
Command tune_command();
Command show_command();
Command replay_command();
Command shrink_command();
Command rebuild_command();
Command problems_command();
Command instances_command();
Command devices_command();
Command simulate_command();
Command import_command();
Command export_command();
Command analyze_command();
Command report_command();
Command compare_command();
Command shortlist_command();
Command library_build_command();
Command library_merge_command();
Command library_lookup_command();
Command library_verify_command();

std::string version();
void print_error(std::string_view message);
void print_warning(std::string_view message);

}  // namespace ksweep::cli
