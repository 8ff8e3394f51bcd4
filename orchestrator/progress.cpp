#include "orchestrator/progress.hpp"

#include <unistd.h>

#include <cstdio>

#include "common/json/json.hpp"
#include "common/support/error.hpp"
#include "common/support/files.hpp"

namespace ksweep::orchestrator {
namespace {

constexpr double kRedrawS = 0.2;

/// mpirun forwards a rank's standard error through a pipe, so under it mpirun's own decides.
bool reaches_terminal() {
  if (environment("TERM") == "dumb") return false;
  if (isatty(STDERR_FILENO) != 0) return true;
  std::error_code unknown;
  const auto link = [&](const std::string& path) {
    return std::filesystem::read_symlink(path, unknown).string();
  };
  return !environment("OMPI_COMM_WORLD_RANK").empty() &&
         link("/proc/self/fd/2").starts_with("pipe:") &&
         link(fmt::format("/proc/{}/fd/2", getppid())).starts_with("/dev/pts/");
}

/// A log that cannot be written must not end the sweep.
void print(const std::string& text) { static_cast<void>(std::fputs(text.c_str(), stderr)); }

void print_event(const Json& event) { print(json_text(event, -1) + "\n"); }

}  // namespace

ProgressDisplay::ProgressDisplay(const RunOptions& options)
    : events_(options.events),
      terminal_(reaches_terminal()),
      interval_s_(events_ || terminal_ ? kRedrawS : options.heartbeat_s),
      next_s_(interval_s_) {}

void ProgressDisplay::say(const std::string& text) {
  if (!said_.insert(text).second) return;
  clear();
  events_ ? print_event({{"event", "message"}, {"text", text}}) : print("ksweep: " + text + "\n");
}

void ProgressDisplay::show(double elapsed_s, double done, const std::string& text) {
  next_s_ = elapsed_s + interval_s_;
  if (events_) {
    print_event({{"event", "progress"}, {"done", done}, {"text", text}});
    return;
  }
  drawn_ = terminal_;
  // Wrapping is off while it is drawn, since a carriage return goes back only one line.
  print(terminal_ ? "\r\033[?7l" + text + "\033[K\033[?7h" : "ksweep: " + text + "\n");
}

void ProgressDisplay::finish() {
  clear();
  if (events_) print_event({{"event", "end"}});
}

void ProgressDisplay::clear() {
  if (std::exchange(drawn_, false)) print("\r\033[K");
}

}  // namespace ksweep::orchestrator
