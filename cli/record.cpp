#include "cli/record.hpp"

#include "cli/commands.hpp"
#include "cli/output_guard.hpp"
#include "common/support/parse.hpp"
#include "engine/interposition.hpp"
#include "engine/load_sweep.hpp"
#include "engine/recording.hpp"
#include "results/result_store.hpp"

namespace ksweep::cli {
namespace {

bool was_interrupted(const Path& output) {
  if (!std::filesystem::exists(output) && !std::filesystem::exists(journal_folder(output)))
    return false;
  const Results results = ResultStore(output).load();
  return !results.runs().empty() && !results.runs().back().complete;
}

double recording_limit_s(const Arguments& arguments) {
  const auto text = arguments.value("record-for");
  try {
    return text ? parse_duration_s(*text) : INFINITY;
  } catch (const Error& error) {
    fail("--record-for {}: {}", *text, error.what());
  }
}

}  // namespace

std::optional<Path> recorded_calls(const Arguments& arguments, const Path& output) {
  Path file = output.string() + ".calls";
  const std::string heading = engine::calls_heading(arguments.application);
  // A mistake must show before the application runs, which may take long.
  RunOptions options;
  apply_run_options(options, arguments.options);
  const double limit_s = recording_limit_s(arguments);
  OutputGuard().check_result_file(output);
  OutputGuard().check(file, call_list_kind());
  if (was_interrupted(output) && std::filesystem::exists(file) &&
      read_file(file).starts_with(heading)) {
    print_note(fmt::format("resuming with the calls in {}", file.string()));
    return file;
  }

  print_note("recording the calls of " +
             std::string(trim(heading.substr(engine::kCallsHeading.size()))));
  const auto [end, status, calls, left_running] =
      engine::record_application(arguments.application, limit_s, file);
  using End = engine::Recording::End;
  if (end == End::stop_signal) return std::nullopt;
  if (left_running > 0)
    print_warning(fmt::format(
        "{} of the application's processes still run, and may disturb the timings", left_running));
  const bool failed = end == End::by_itself && !status.succeeded();
  const std::string& program = arguments.application.front();
  if (calls.empty() && failed) fail("{} {}", program, status.describe());
  if (calls.empty())
    fail(
        "{} made no GEMM call{}. Calls are seen only if a program links a vendor's shared library; "
        "for others, 'ksweep tune LOG' reads the library's own log",
        program, end == End::time_is_up ? " in the time of --record-for" : "");
  replace_files({{file, heading + calls}});
  if (failed)
    fail("{} {}; to tune the calls that it made until then, run 'ksweep tune {} -o {}'", program,
         status.describe(), shell_quote(file.string()), shell_quote(output.string()));
  return file;
}

}  // namespace ksweep::cli
