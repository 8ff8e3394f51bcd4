#include "cli/reports.hpp"

#include <fcntl.h>

#include "common/support/error.hpp"

namespace ksweep::cli {

void check_report(const Path& report, const Path& result_file) {
  namespace fs = std::filesystem;
  if (fs::weakly_canonical(fs::absolute(report)) == fs::weakly_canonical(fs::absolute(result_file)))
    fail("{}: is the result file; give the report another name", report.string());
  const bool existed = fs::exists(fs::symlink_status(report));
  open_file(report, O_WRONLY | O_CREAT);
  if (!existed) fs::remove(report);
}

void write_report(const Path& report, const Path& result_file, std::string_view text) {
  check_report(report, result_file);
  write_file(report, text);
}

}  // namespace ksweep::cli
