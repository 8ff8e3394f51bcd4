#include "common/process/slurm_deadline.hpp"

#include <ctime>

#include "common/support/files.hpp"
#include "common/support/parse.hpp"

namespace ksweep {

std::optional<double> job_time_left_s() {
  const auto end = parse_integer(environment("SLURM_JOB_END_TIME"));
  const std::int64_t now = std::time(nullptr);
  if (!end || *end < now) return std::nullopt;
  return static_cast<double>(*end - now);
}

}  // namespace ksweep
