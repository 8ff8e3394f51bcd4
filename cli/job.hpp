#pragma once

// What `run` and `tune` share: a job of one or many ranks.

#include <functional>

#include "cli/commands.hpp"
#include "common/protocol/record.hpp"
#include "common/sweep/sweep.hpp"

namespace ksweep::cli {

struct JobInput {
  std::vector<Sweep> sweeps;
  std::function<bool(const Record&)> forget{};  ///< Picks the trials that are to be dropped.
};
/// Only rank 0 calls it, with the command line's options but `-o`.
using LoadJob = std::function<JobInput(const std::vector<NamedText>& options)>;

int run_job(const Arguments& arguments, const LoadJob& load);
std::vector<Option> job_options(std::initializer_list<std::string_view> left_out);

}  // namespace ksweep::cli
