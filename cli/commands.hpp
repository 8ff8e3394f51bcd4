#pragma once

// The subcommands, each of which parses its options, calls the engine or an analysis, and prints.

#include <cstdio>

#include "analysis/correlation.hpp"
#include "cli/arguments.hpp"
#include "common/json/json.hpp"
#include "common/support/files.hpp"
#include "common/sweep/run_options.hpp"
#include "results/results.hpp"

namespace ksweep::cli {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitWorkRemains = 75;

struct Command {
  std::string name;
  /// The usage line, which also sets the number of operands: one for each word before any `-o`,
  /// at least one for `NAME...`, and any number for `[NAME...]`. If it has `-- COMMAND`, the words
  /// after `--` are an application.
  std::string usage;
  std::string summary;
  std::vector<Option> options;
  int (*action)(const Arguments&);  ///< Returns the exit status.
};

inline const Option kJsonOption{"json", "", "print JSON"};
inline const Option kComputeUnitsOption{"compute-units", "N",
                                        "for rocMLIR's files without a numCU column"};
inline const Option kKnownOption{
    "known", "FILE", "the accepted failures, in place of the run's own list; may be repeated",
    true};

Command init_command();
Command run_command();
Command tune_command();
Command exec_command();
Command serve_command();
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
/// Parses a whole command line, which starts with the command's name.
Arguments parse_command(const Command& command, const std::vector<std::string>& words);

/// For `run --shrink`: shrinks one failure of each group that is not known, and prints the smallest
/// cases.
void print_smallest_cases(const Results& results, const Path& file, const RunOptions& options);

/// Ignores a stream that cannot be written, which must not change the exit status of a sweep.
void try_print(std::FILE* stream, const std::string& text);
void print_json(const Json& json);
// These three write a line to standard error, after the program's name.
void print_note(std::string_view message);
void print_warning(std::string_view message);
void print_error(std::string_view message);

// What the commands that analyse a result file share.

/// Adds `--family` and `--type` to the options.
std::vector<Option> with_group_options(std::vector<Option> options);
/// Adds those two, and `--within` and `--top`.
std::vector<Option> with_top_trial_options(std::vector<Option> options);
TopTrialFilter top_trial_filter(const Arguments& arguments, TopTrialFilter otherwise);

/// Reads result files, or files that can be imported, as `interop::read_any_results` does. It
/// applies `--compute-units` and `--known`, and prints the warnings.
std::vector<Results> load_all_results(const std::vector<std::string>& paths,
                                      const Arguments& arguments);
Results load_results(const std::string& path, const Arguments& arguments = {});
/// With `--known`, replaces the last run's lists of known failures. The file is not changed.
void apply_known_option(Results& results, const Arguments& arguments);
/// Throws if the filters leave nothing, or with `need_times` if no trial has a time.
TimedTrials timed_trials_of(const Results& results, const Arguments& arguments, bool need_times);

}  // namespace ksweep::cli
