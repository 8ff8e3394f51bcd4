#pragma once

#include "common/support/files.hpp"

namespace ksweep::cli {

/// Throws unless `report` can be written, and is not the result file. Leaves nothing behind.
void check_report(const Path& report, const Path& result_file);
void write_report(const Path& report, const Path& result_file, std::string_view text);

}  // namespace ksweep::cli
