#include "rank_worker/implementations/command/runner.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "common/process/child.hpp"
#include "common/process/descendants.hpp"
#include "common/support/clock.hpp"
#include "common/support/text.hpp"

namespace ksweep::worker::command {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kTailBytes = 2000;
constexpr double kKillLimitS = 5;
/// How long a program's helpers, such as `tee`, get to pass on what it printed.
constexpr double kLingerS = 0.1;

/// Kills until none is left: this process is a subreaper, so it inherits each dead child's
/// children.
void end_descendants() {
  for (const double limit_s = now_s() + kKillLimitS; now_s() < limit_s;) {
    const pid_t reaped = waitpid(-1, nullptr, WNOHANG);
    if (reaped < 0) return;
    if (reaped > 0) continue;
    for (const pid_t pid : descendants()) kill(pid, SIGKILL);
    usleep(1000);
  }
}

/// A tool may leave folders that their owner cannot write to.
void remove_tree(const Path& path) {
  std::error_code ignored;
  if (fs::is_directory(fs::symlink_status(path, ignored))) {
    fs::permissions(path, fs::perms::owner_all, ignored);
    for (const auto& entry : fs::directory_iterator(path, ignored)) remove_tree(entry.path());
  }
  fs::remove(path, ignored);
}

}  // namespace

Runner::Runner() : root_(environment("KSWEEP_SCRATCH")) {
  if (root_.empty()) fail("this program is started by ksweep, not by hand");
  fs::create_directories(root_ / "kept");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  // The closed channel also signals the supervisor's death, and leaves time to tidy up.
  static_cast<void>(std::signal(SIGHUP, SIG_IGN));
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
}

Runner::~Runner() { remove_tree(root_); }

void Runner::empty_folder() const {
  remove_tree(folder());
  fs::create_directory(folder());
}

std::string Runner::tail() const {
  const std::string_view kept = tail_;
  return redactor.redact(kept.substr(kept.size() - std::min(kept.size(), kTailBytes)), kept);
}

void Runner::tidy_and_exit() const {
  end_descendants();
  remove_tree(root_);
  // After a timeout, the supervisor puts this in the message.
  const std::string text = heading + tail();
  [[maybe_unused]] const ssize_t written = write(STDOUT_FILENO, text.data(), text.size());
  std::_Exit(0);
}

void Runner::read_from(Descriptor& pipe, const Reader& reader) {
  static std::array<char, 65536> block;
  if (pipe.get() < 0) return;
  const ssize_t count = read(pipe.get(), block.data(), block.size());
  if (count == 0) pipe = Descriptor();
  if (count <= 0) return;
  const std::string_view bytes(block.data(), static_cast<std::size_t>(count));
  const std::size_t kept = kTailBytes + redactor.longest();
  tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), kept));
  tail_.erase(0, tail_.size() - std::min(tail_.size(), kept));
  reader(bytes);
}

ExitStatus Runner::run(std::vector<std::string> command, std::vector<std::string> variables,
                       const Reader& output, const Reader& errors) {
  tail_.clear();
  variables.push_back("TMPDIR=" + folder().string());
  variables.push_back("KSWEEP_KEPT=" + (root_ / "kept").string());
  variables.push_back("PWD=" + folder().string());
  auto [out, their_out] = make_pipe(false);
  auto [err, their_err] = errors ? make_pipe(false) : std::pair<Descriptor, Descriptor>();
  const pid_t pid = spawn({.command = std::move(command),
                           .variables = std::move(variables),
                           .output = their_out.get(),
                           .errors = their_err.get(),
                           .folder = folder(),
                           .default_signals = true});
  their_out = Descriptor();
  their_err = Descriptor();
  const auto open = [&] { return out.get() >= 0 || err.get() >= 0; };
  const auto read_some = [&] {
    std::vector<pollfd> descriptors{
        {kChannelDescriptor, POLLRDHUP, 0}, {out.get(), POLLIN, 0}, {err.get(), POLLIN, 0}};
    wait_for(descriptors, open() ? 0.02 : 0.001);
    read_from(out, output);
    read_from(err, errors);
    if (descriptors.front().revents != 0) tidy_and_exit();
  };
  const auto read_rest = [&](double for_s) {
    for (const double limit_s = now_s() + for_s; open() && now_s() < limit_s;) read_some();
  };
  int status = 0;
  while (waitpid(pid, &status, WNOHANG) == 0) read_some();
  read_rest(kLingerS);
  end_descendants();
  read_rest(kKillLimitS);
  return ExitStatus::of(status);
}

}  // namespace ksweep::worker::command
