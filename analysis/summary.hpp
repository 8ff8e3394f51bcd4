#pragma once

// Summaries of a result file, for people and for CI.

#include <string>

#include "common/support/files.hpp"
#include "results/results.hpp"

namespace ksweep {

/// What `show` prints: the counts, the winners and the grouped failures. Each list is cut after
/// `most` entries.
std::string summary_text(const Results& results, const Path& file, std::size_t most, bool with_gaps,
                         const std::string& in_place_of_winners = {});
/// The summary's first lines: the counts, the devices and the search.
std::string header_text(const Results& results, const Path& file, bool with_constraints);
/// The summary's last line, such as `Passed: 10, Invalid: 2, Failed: 0`. Known failures are
/// counted apart.
std::string totals_line(const Results& results);

/// Whether the last run looked for failures rather than winners.
bool is_hunt(const Results& results);
/// Whether every point has been tried, so that the only gaps are those that the constraints make.
bool covers_whole_space(const Results& results);

/// Whether trials ran, but no check proved any of them right or wrong.
bool nothing_was_checked(const Results& results);

/// The trial's parameters, as `name=value` words.
std::string describe_trial(const Results& results, const Record& record);

/// Whether trials passed, but none can be ranked by the run's objective.
bool objective_has_no_value(const Results& results);

/// Why a sweep counts as failed; empty if it does not.
std::string why_failed(const Results& results);

/// A number for a table, or `-` if it is not finite.
std::string number_cell(double value, int decimals = 2);

inline bool is_host(const DeviceFacts& device) { return device.backend == "host"; }
/// What to print after the name of a device that gave times. It is empty for a GPU.
std::string_view cpu_times_note(const DeviceFacts& device);

/// JUnit XML with a test case for each trial, in which invalid trials and known failures are
/// skipped. A sweep in which nothing passed gets a failing case of its own, and each line of the
/// known failures a passing one. The replay commands name `file`.
std::string junit_xml(const Results& results, const Path& file);

/// The values and pairs of values in the last run's space that no valid trial has had. A long range
/// is counted by intervals, such as `m=16..63`. Parameters that depend on others or come from a
/// list of problems are left out, and so is what a constraint on one or two parameters excludes.
struct CoverageGaps {
  std::vector<std::string> values;
  std::vector<std::string> pairs;  ///< Only pairs of values that were each reached.
  std::size_t all_values = 0;
  std::size_t all_pairs = 0;
};

CoverageGaps find_gaps(const Results& results);

}  // namespace ksweep
