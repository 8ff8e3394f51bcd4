#include "common/process/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "common/support/clock.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr int kChannelDescriptor = 3;
constexpr std::size_t kOutputKept = 4096;
constexpr double kReapLimitS = 30;
constexpr time_t kSendLimitS = 60;
constexpr const char* kSupervisorVariable = "KSWEEP_SUPERVISOR";

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// With a launcher's variables, a child that links MPI would try to join the job.
std::vector<std::string> child_environment(std::vector<std::string> variables) {
  std::vector<std::string> dropped{"OMPI_", "PMIX_", "PMI_", "ORTE_", "PRTE_"};
  for (const std::string& variable : variables)
    dropped.push_back(variable.substr(0, variable.find('=') + 1));
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (std::ranges::none_of(dropped,
                             [&](const auto& prefix) { return variable.starts_with(prefix); })) {
      variables.emplace_back(variable);
    }
  }
  return variables;
}

/// Only posix_spawn is used, since some fabrics' libraries do not survive a fork.
/// A child with a channel gets a process group of its own.
pid_t spawn(std::vector<std::string> command, std::vector<std::string> variables, int output,
            int channel) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  if (channel >= 0) posix_spawn_file_actions_adddup2(&actions, channel, kChannelDescriptor);
  posix_spawn_file_actions_addclosefrom_np(&actions, kChannelDescriptor + (channel >= 0 ? 1 : 0));
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, channel >= 0
                                            ? POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP
                                            : POSIX_SPAWN_SETSIGMASK);
  variables = child_environment(std::move(variables));
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, command.front().c_str(), &actions, &attributes,
                                 pointers_to(command).data(), pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) fail_errno("cannot start " + command.front());
  return pid;
}

std::pair<Descriptor, Descriptor> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_errno("cannot make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Ending ending_of(int status) {
  return WIFSIGNALED(status) ? Ending{WTERMSIG(status), 0} : Ending{0, WEXITSTATUS(status)};
}

extern "C" void kill_own_group(int /*signal*/) { ::kill(0, SIGKILL); }

}  // namespace

std::string Ending::describe() const {
  if (signal == 0) return fmt::format("exited with status {}", exit_status);
  return fmt::format("was killed by signal {} ({})", signal, strsignal(signal));
}

Child::Child(const std::vector<std::string>& command, const std::vector<std::string>& variables) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail_errno("cannot make a socket");
  channel_ = Channel(Descriptor(ends[0]));
  const Descriptor theirs(ends[1]);
  // A child that stops reading must not hold the rank for ever.
  const timeval limit{kSendLimitS, 0};
  setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  auto [reading, writing] = make_pipe();
  fcntl(reading.get(), F_SETFL, O_NONBLOCK);
  output_pipe_ = std::move(reading);
  std::vector<std::string> all = variables;
  all.push_back(fmt::format("{}={}", kSupervisorVariable, getpid()));
  pid_ = spawn(command, std::move(all), writing.get(), theirs.get());
}

void Child::watch(std::vector<pollfd>& descriptors) const {
  descriptors.push_back({channel_.descriptor(), POLLIN, 0});
  descriptors.push_back({output_pipe_.get(), POLLIN, 0});
}

const std::string& Child::output() {
  static std::array<char, 65536> block;
  // One read empties a full pipe, and a child that prints without end cannot keep us here.
  const ssize_t count = read(output_pipe_.get(), block.data(), block.size());
  if (count == 0) output_pipe_ = Descriptor();
  if (count > 0) output_.append(block.data(), static_cast<std::size_t>(count));
  if (output_.size() > kOutputKept) output_.erase(0, output_.size() - kOutputKept);
  return output_;
}

void Child::forget_output() {
  output();
  output_.clear();
}

void Child::kill() const {
  if (pid_ != 0) ::kill(-pid_, SIGKILL);
}

Ending Child::end() {
  if (pid_ == 0) return ending_;
  kill();
  // A process that is stuck in a GPU driver may never die.
  int status = SIGKILL;
  for (const double limit = now_s() + kReapLimitS;
       waitpid(pid_, &status, WNOHANG) == 0 && now_s() < limit;) {
    usleep(500);
  }
  pid_ = 0;
  ending_ = ending_of(status);
  return ending_;
}

Channel connect_to_supervisor() {
  // The handler reaches grandchildren, which do not inherit the parent-death signal.
  static_cast<void>(std::signal(SIGHUP, kill_own_group));
  prctl(PR_SET_PDEATHSIG, SIGHUP);
  if (environment(kSupervisorVariable) != std::to_string(getppid())) {
    fail("this program is started by ksweep, not by hand");
  }
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1})
    static_cast<void>(std::signal(signal, SIG_IGN));
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const Descriptor score(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
  [[maybe_unused]] const ssize_t written = write(score.get(), "1000", 4);
  fcntl(kChannelDescriptor, F_SETFD, FD_CLOEXEC);
  return Channel(Descriptor(kChannelDescriptor));
}

CommandResult run_command(const std::vector<std::string>& command) {
  auto [reading, writing] = make_pipe();
  const pid_t pid = spawn(command, {}, writing.get(), -1);
  writing = Descriptor();
  CommandResult result{{}, read_all(reading, command.front())};
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  result.ending = ending_of(status);
  return result;
}

void wait_for(std::vector<pollfd>& descriptors, double seconds) {
  const auto nanoseconds = static_cast<long>(std::max(seconds, 0.0) * 1e9);
  const timespec limit{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  ppoll(descriptors.data(), descriptors.size(), &limit, nullptr);
}

}  // namespace ksweep
