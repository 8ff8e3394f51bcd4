#pragma once

#include "cli/arguments.hpp"
#include "common/support/files.hpp"

namespace ksweep::cli {

/// For `tune -- COMMAND`: gives the file that lists the application's calls, beside the result
/// file. It runs the application, unless the last run recorded it and was then interrupted. Gives
/// nothing if a signal stops the recording.
std::optional<Path> recorded_calls(const Arguments& arguments, const Path& output);

}  // namespace ksweep::cli
