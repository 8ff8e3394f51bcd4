#pragma once

#include <optional>

namespace ksweep {

/// Seconds until Slurm ends this job, from SLURM_JOB_END_TIME. Nothing if that is not set, or has
/// passed, as it has for a job whose limit was raised.
std::optional<double> job_time_left_s();

}  // namespace ksweep
