#pragma once

// Compares a problem's winner with what the application runs without ksweep.

#include "analysis/tuning.hpp"

namespace ksweep {

/// The name of the library that a vendor's family calls.
const std::string& library_of(const Family& vendor);

/// The vendor's algorithm that gains are measured against; nothing if the application called
/// another library. `ran` is `LIBRARY:ALGORITHM` for a recorded call, and else empty.
std::optional<std::string> baseline_algorithm(const Family& vendor, std::string_view ran);

/// Both trials must have been timed.
bool wins_by_more_than_noise(const Results& results, const Record& winner, const Record& baseline);

/// The time from the finals, or else from the sweep. NaN unless the trial passed on this model.
double time_on(const Results& results, TrialId id, const DeviceFacts& device);

/// Whether the family is a vendor's implementation of an operation.
bool is_baseline(const std::string& name, const std::map<std::string, Family>& families);

/// Fills in the baseline and the replacement. `ran` is as for `baseline_algorithm`.
void compare_with_baseline(TunedProblem& tuned, std::string_view ran, const Results& results,
                           const std::map<std::string, Family>& families,
                           const DeviceFacts& device);

}  // namespace ksweep
