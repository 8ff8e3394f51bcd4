#include "engine/recording.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "common/process/child.hpp"
#include "common/process/descendants.hpp"
#include "common/process/stop_signals.hpp"
#include "common/support/clock.hpp"
#include "engine/interposition.hpp"

namespace ksweep::engine {
namespace {

constexpr double kPollS = 0.02;
/// Processes get this long to end in good order, and then as long again to die.
constexpr double kGraceS = 10;

void pause_briefly() {
  std::vector<pollfd> none;
  wait_for(none, kPollS);
}

/// The processes that are started while this lives. Those that their parents abandon stay among
/// them.
class ApplicationProcesses {
 public:
  ApplicationProcesses() { prctl(PR_SET_CHILD_SUBREAPER, 1); }
  ApplicationProcesses(const ApplicationProcesses&) = delete;
  ApplicationProcesses& operator=(const ApplicationProcesses&) = delete;
  ~ApplicationProcesses() { prctl(PR_SET_CHILD_SUBREAPER, 0); }

  [[nodiscard]] std::vector<pid_t> running() const {
    std::vector<pid_t> all = descendants();
    std::erase_if(all, [&](pid_t pid) { return std::ranges::count(others_, pid) > 0; });
    return all;
  }

  /// Gives how many have not ended by then.
  [[nodiscard]] std::size_t await(double until_s) const {
    while (!running().empty() && now_s() < until_s && stop_signal() == 0) pause_briefly();
    return running().size();
  }

  void end() const {
    for (const pid_t pid : running()) kill(pid, SIGTERM);
    const double started_s = now_s();
    for (; now_s() < started_s + (2 * kGraceS); pause_briefly()) {
      const std::vector<pid_t> left = running();
      if (left.empty()) return;
      if (now_s() < started_s + kGraceS) continue;
      for (const pid_t pid : left) kill(pid, SIGKILL);
    }
  }

 private:
  std::vector<pid_t> others_ = descendants();  ///< Such as ranks that were forked.
};

}  // namespace

Recording record_application(const std::vector<std::string>& command, double limit_s,
                             const Path& output) {
  const TemporaryFolder folder(output.string() + ".");
  const ApplicationProcesses processes;
  const double end_s = now_s() + limit_s;
  const pid_t pid = spawn({.command = command,
                           .variables = Interposition{.calls = folder.path()}.variables(),
                           .default_signals = true,
                           .inherits_streams = true});
  int status = 0;
  bool ended = false;
  while (!ended && stop_signal() == 0 && now_s() < end_s) {
    pause_briefly();
    ended = waitpid(pid, &status, WNOHANG) == pid;
  }
  // What a command leaves behind may still be saving its work, or be a daemon.
  const std::size_t left_running = ended ? processes.await(now_s() + kGraceS) : 0;
  if (!ended) {
    processes.end();
    waitpid(pid, &status, WNOHANG);
  }
  using End = Recording::End;
  return {stop_signal() != 0 ? End::stop_signal
          : ended            ? End::by_itself
                             : End::time_is_up,
          ExitStatus::of(status), merged_calls(folder.path()), left_running};
}

}  // namespace ksweep::engine
