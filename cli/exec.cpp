// `exec`, which runs an application under the BLAS interposer.

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "cli/commands.hpp"
#include "cli/output_guard.hpp"
#include "common/process/child.hpp"
#include "common/support/text.hpp"
#include "engine/interposition.hpp"

namespace ksweep::cli {
namespace {

// The statuses of a shell.
constexpr int kExitCannotRun = 126, kExitNotFound = 127;

/// Trouble with the file or the installation must not stop the application.
std::vector<std::string> variables_for(const Arguments& arguments, const Path& calls) {
  engine::Interposition interposition;
  try {
    interposition = engine::serving_from(arguments.operands.front());
  } catch (const std::exception& error) {
    print_note(fmt::format("nothing is served: {}", error.what()));
    if (calls.empty()) return {};
  }
  interposition.check = arguments.has("check");
  interposition.calls = calls;
  try {
    return interposition.variables();
  } catch (const std::exception& error) {
    print_note(fmt::format("nothing is served: {}", error.what()));
    return {};
  }
}

/// This process becomes the application, which so keeps its descriptors, signals and status.
[[noreturn]] void become(std::vector<std::string> command,
                         const std::vector<std::string>& variables) {
  for (const std::string& variable : variables) {
    const auto [name, value] = split_assignment(variable).value();
    value.empty() ? unsetenv(std::string(name).c_str())
                  : setenv(std::string(name).c_str(), std::string(value).c_str(), 1);
  }
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  execvp(words.front(), words.data());
  const int cause = errno;
  print_error(fmt::format("cannot start {}: {}", command.front(), std::strerror(cause)));
  std::_Exit(cause == ENOENT ? kExitNotFound : kExitCannotRun);
}

/// A signal that was sent to the whole process group, as by Ctrl-C or Slurm, has reached the
/// application too, and a second one often means "stop at once". The receiver cannot tell how a
/// signal was sent, so this idle process, which nobody would signal alone, reports those it gets.
class GroupWitness {
 public:
  explicit GroupWitness(const sigset_t& blocked) : pipe_(make_pipe(false)), pid_(fork()) {
    if (pid_ < 0) fail_errno("cannot start a process");
    if (pid_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int signal = 0; sigwait(&blocked, &signal) == 0;) {
      if (write(pipe_.second.get(), &signal, sizeof signal) < 0) break;
    }
    std::_Exit(0);
  }
  GroupWitness(const GroupWitness&) = delete;
  GroupWitness& operator=(const GroupWitness&) = delete;
  ~GroupWitness() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  [[nodiscard]] bool got(int wanted) {
    constexpr double kDelayS = 0.1;
    std::vector<pollfd> input{{pipe_.first.get(), POLLIN, 0}};
    if (!unclaimed_.contains(wanted)) wait_for(input, kDelayS);
    for (int signal = 0; read(pipe_.first.get(), &signal, sizeof signal) > 0;)
      unclaimed_.insert(signal);
    return unclaimed_.erase(wanted) > 0;
  }

 private:
  std::pair<Descriptor, Descriptor> pipe_;
  pid_t pid_;
  std::set<int> unclaimed_;
};

/// Runs the application as a child, passes signals on to it, and gives its status from `waitpid`.
int run_as_child(const std::vector<std::string>& command,
                 const std::vector<std::string>& variables) {
  sigset_t passed_on;
  sigset_t before;
  sigfillset(&passed_on);
  for (const int of_job_control : {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT})
    sigdelset(&passed_on, of_job_control);
  sigprocmask(SIG_BLOCK, &passed_on, &before);
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);
  GroupWitness witness(passed_on);
  const pid_t child = fork();
  if (child < 0) fail_errno("cannot start " + command.front());
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    static_cast<void>(std::signal(SIGCHLD, on_child));
    sigprocmask(SIG_SETMASK, &before, nullptr);
    become(command, variables);
  }
  int status = 0;
  for (int signal = 0; waitpid(child, &status, WNOHANG) == 0;) {
    if (sigwait(&passed_on, &signal) == 0 && signal != SIGCHLD && !witness.got(signal))
      kill(child, signal);
  }
  return status;
}

int end_as(const ExitStatus& status) {
  if (status.signal == 0) return status.exit_status;
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  static_cast<void>(std::signal(status.signal, SIG_DFL));
  sigset_t own;
  sigemptyset(&own);
  sigaddset(&own, status.signal);
  sigprocmask(SIG_UNBLOCK, &own, nullptr);
  static_cast<void>(std::raise(status.signal));
  return 128 + status.signal;
}

/// The report is appended to in one write, so the tasks of a job can share it.
ExitStatus run_and_report(const Arguments& arguments, const Path& report) {
  OutputGuard().check(report, call_list_kind());
  const TemporaryFolder folder =
      is_stream(report) ? TemporaryFolder() : TemporaryFolder(report.string() + ".");
  const int status = run_as_child(arguments.application, variables_for(arguments, folder.path()));
  try {
    write_all(open_file(report, O_WRONLY | O_CREAT | O_APPEND),
              engine::calls_heading(arguments.application) + engine::merged_calls(folder.path()),
              report);
  } catch (const std::exception& error) {
    print_warning(fmt::format("there is no report: {}", error.what()));
  }
  return ExitStatus::of(status);
}

int exec(const Arguments& arguments) {
  if (arguments.application.empty())
    fail("name the application after --; usage: ksweep exec FILE -- COMMAND...");
  if (const auto report = arguments.value("report"))
    return end_as(run_and_report(arguments, *report));
  become(arguments.application, variables_for(arguments, {}));
}

}  // namespace

Command exec_command() {
  return {"exec",
          "FILE -- COMMAND...",
          "Run an application with the winners of a result file or a kernel library.",
          {{"report", "FILE",
            "add the calls that were served and missed to this list, which 'tune' reads"},
           {"check", "", "compare each problem's first served call with the vendor's result"}},
          exec};
}

}  // namespace ksweep::cli
