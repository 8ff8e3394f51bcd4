#pragma once

#include <string>
#include <vector>

#include "common/process/spawn.hpp"

namespace ksweep::engine {

struct Recording {
  enum class End : unsigned char { by_itself, time_is_up, stop_signal };

  End end = End::by_itself;
  ExitStatus status{};
  std::string calls{};           ///< The calls of all its processes, as lines that `tune` reads.
  std::size_t left_running = 0;  ///< The processes that have outlived the command.
};

/// Runs an application, and records its BLAS calls. After `limit_s`, or on a signal that stops
/// ksweep, all its processes are ended. Temporary files are kept beside `output`.
Recording record_application(const std::vector<std::string>& command, double limit_s,
                             const Path& output);

}  // namespace ksweep::engine
