#include "results/owner_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <mutex>

#include "common/support/clock.hpp"
#include "common/support/error.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

using namespace std::chrono_literals;

/// The ranks of a killed job take a moment to end.
constexpr double kExitGraceS = 1;

/// The lock file is one line: these fields, and then the counter.
struct Owner {
  std::string host;
  std::int64_t process = 0;
  std::int64_t job = 0;  ///< 0 outside Slurm.
  std::int64_t restarts = 0;

  static Owner self() {
    return {host_name(), getpid(), parse_integer(environment("SLURM_JOB_ID")).value_or(0),
            parse_integer(environment("SLURM_RESTART_COUNT")).value_or(0)};
  }

  static Owner parse(std::string_view line) {
    const auto parts = words(line);
    if (parts.size() < 4) return {};
    const auto number = [&](std::size_t i) { return parse_integer(parts[i]).value_or(0); };
    return {std::string(parts[0]), number(1), number(2), number(3)};
  }

  [[nodiscard]] std::string describe() const {
    return fmt::format("process {} on {}{}", process, host,
                       job == 0 ? "" : fmt::format(", Slurm job {}", job));
  }
};

bool is_same_file(const Descriptor& file, const Path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(file.get(), &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

bool runs_here(const Owner& owner, const Descriptor& file) {
  if (flock(file.get(), LOCK_EX | LOCK_NB) == 0) return false;
  return errno == EWOULDBLOCK || kill(static_cast<pid_t>(owner.process), 0) == 0 || errno == EPERM;
}

}  // namespace

OwnerLock::OwnerLock(Path path, Path output, double silence_s)
    : path_(std::move(path)), output_(std::move(output)) {
  const Owner self = Owner::self();
  name_ = fmt::format("{} {} {} {}", self.host, self.process, self.job, self.restarts);
  const double since_s = now_s();
  double heard_s = since_s;
  for (std::optional<std::string> seen; !create(); std::this_thread::sleep_for(20ms)) {
    // Opened anew each time, since NFS shows another machine's writes only then.
    const Descriptor theirs(open(path_.c_str(), O_RDWR | O_CLOEXEC));
    if (theirs.get() < 0 && errno == ENOENT) continue;
    if (theirs.get() < 0) fail_errno(path_.string() + ": cannot write");
    const std::string line = read_all(theirs, path_);
    const Owner owner = Owner::parse(line);
    const bool here = owner.host == self.host;
    const bool alive = here ? runs_here(owner, theirs) : seen && line != *seen;
    const bool requeued = self.job != 0 && owner.job == self.job && owner.restarts < self.restarts;
    seen = line;
    if (alive) heard_s = now_s();
    if (requeued || (!alive && (here || now_s() - heard_s > silence_s))) {
      if (is_same_file(theirs, path_)) std::filesystem::remove(path_);
    } else if (alive && now_s() - since_s > kExitGraceS) {
      fail("{}: another ksweep is writing it ({})", output_.string(), owner.describe());
    }
  }
  heartbeat_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any pause;
    for (std::uint64_t count = 1;
         !pause.wait_for(lock, stop, 1s, [&] { return stop.stop_requested(); }); ++count) {
      write_counter(count);
    }
  });
}

OwnerLock::~OwnerLock() {
  heartbeat_ = {};
  std::error_code still_in_use;
  if (is_same_file(file_, path_)) std::filesystem::remove(path_, still_in_use);
  file_ = Descriptor();
  std::filesystem::remove(path_.parent_path(), still_in_use);
}

bool OwnerLock::create() {
  if (mkdir(path_.parent_path().c_str(), 0777) != 0 && errno != EEXIST)
    fail_errno(output_.string() + ": cannot write");
  const int created = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  // An owner that leaves takes the folder with it.
  if (created < 0 && (errno == EEXIST || errno == ENOENT)) return false;
  if (created < 0) fail_errno(output_.string() + ": cannot write");
  file_ = Descriptor(created);
  flock(file_.get(), LOCK_EX);
  try {
    write_all(file_, name_ + " 0\n", output_);
  } catch (const Error&) {
    std::filesystem::remove(path_);
    throw;
  }
  return true;
}

void OwnerLock::write_counter(std::uint64_t count) const {
  // If this fails for long, another job may take over, and `confirm` then ends this one.
  const std::string line = fmt::format("{} {}\n", name_, count);
  if (pwrite(file_.get(), line.data(), line.size(), 0) > 0) fdatasync(file_.get());
}

void OwnerLock::confirm() const {
  if (!is_same_file(file_, path_)) {
    fail("{}: {} was removed, or taken by another ksweep while this one stood still",
         output_.string(), path_.string());
  }
}

}  // namespace ksweep
