#include "tests/cluster/cluster.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "common/support/clock.hpp"
#include "common/support/error.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"
#include "tests/cluster/loopback.hpp"

namespace ksweep::test {
namespace {

constexpr double kStartLimitS = 60;

/// A requeued job waits for `cred_expire` seconds, and 5 is the least.
constexpr std::string_view kConfiguration = R"(ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={controller_port}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmdSpoolDir={folder}/%n
TmpFS={folder}/%n
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MessageTimeout=30
GresTypes=gpu
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={n1_port} CPUs=16 Gres=gpu:mi250:4
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={n2_port} CPUs=16 Gres=gpu:mi250:4
PartitionName=all Nodes=ALL Default=YES
)";

/// A test that runs inside a real job, or with a user's defaults, must not pass them on.
void forget_outer_slurm() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name = split(*entry, '=').front();
    for (const char* prefix : {"SLURM", "SBATCH_", "SRUN_", "SQUEUE_", "SINFO_", "SCANCEL_"}) {
      if (name.starts_with(prefix)) names.emplace_back(name);
    }
  }
  for (const std::string& name : names) unsetenv(name.c_str());
}

/// Each question to Slurm starts a program, so it is asked less often than `eventually` would.
bool patiently(const std::function<bool()>& condition) {
  return eventually([&] {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    return false;
  });
}

}  // namespace

void Cluster::SetUp() {
  const std::string why_not = start_slurm();
  up_ = why_not.empty();
  if (up_) return;
  if (environment("KSWEEP_REQUIRE_SLURM") == "1") FAIL() << why_not;
  GTEST_SKIP() << why_not;
}

void Cluster::TearDown() {
  if (up_) {
    program("scancel --partition all");
    EXPECT_TRUE(patiently([&] { return program("squeue --noheader").out.empty(); }));
  }
  // The others need munged, which is the first, until they have ended.
  for (std::size_t i = 1; i < daemons_.size(); ++i) daemons_[i]->signal(SIGTERM);
  while (!daemons_.empty()) daemons_.pop_back();
}

void Cluster::write_configuration() const {
  const passwd* const user = getpwuid(getuid());
  if (user == nullptr) fail("Slurm needs a user who has a name");
  write("slurm/slurm.conf",
        fmt::format(kConfiguration, fmt::arg("folder", path("slurm").string()),
                    fmt::arg("user", user->pw_name), fmt::arg("controller_port", free_port()),
                    fmt::arg("n1_port", free_port()), fmt::arg("n2_port", free_port())));
  write("slurm/gres.conf",
        fmt::format("Name=gpu Type=mi250 File={}[0-3]\n", path("slurm/gpu").string()));
  // Slurm sets CUDA_VISIBLE_DEVICES only for real device files.
  int number = 0;
  for (const char* device : {"/dev/null", "/dev/zero", "/dev/full", "/dev/urandom"})
    std::filesystem::create_symlink(device, path(fmt::format("slurm/gpu{}", number++)));
  for (const char* name : {"state", "n1", "n2"})
    std::filesystem::create_directory(path("slurm") / name);
}

void Cluster::start_daemon(const std::string& command) {
  // It ends even if the test is killed.
  // NOLINTNEXTLINE(modernize-make-unique): that would need a Process that can be moved.
  daemons_.emplace_back(new Process(start_program("setpriv --pdeathsig TERM " + command)));
}

std::string Cluster::await(const std::function<bool()>& condition) {
  const double limit_s = now_s() + kStartLimitS;
  const auto ended = [](const auto& daemon) { return !daemon->running(); };
  bool met = false;
  patiently([&] {
    met = condition();
    return met || now_s() > limit_s || std::ranges::any_of(daemons_, ended);
  });
  if (met) return "";
  std::string why = "Slurm cannot run here:\n";
  for (const auto& daemon : daemons_) daemon->signal(SIGTERM);
  for (const auto& daemon : daemons_) why += daemon->wait().err;
  return why;
}

std::string Cluster::start_slurm() {
  forget_outer_slurm();
  set_variable("PATH", environment("PATH") + ":/usr/sbin:/sbin");
  for (const std::string name :
       {"munged", "mungekey", "slurmctld", "slurmd", "sbatch", "setpriv"}) {
    if (program("sh -c 'command -v " + name + "'").exit_status != 0)
      return "Slurm cannot run here: there is no " + name;
  }
  keep_to_loopback(*this);
  use_stand_in_gpus("Model,Model,Model,Model");
  set_variable("SLURM_CONF", path("slurm/slurm.conf"));
  write_configuration();

  const std::string munge = shell_quote(path("slurm/munge").string());
  program(fmt::format("mungekey --create --keyfile {}.key", munge));
  start_daemon(fmt::format(
      "munged --foreground --force --socket {0}.socket --key-file {0}.key --pid-file {0}.pid "
      "--seed-file {0}.seed",
      munge));
  std::string why_not = await([&] { return std::filesystem::exists(path("slurm/munge.pid")); });
  if (!why_not.empty()) return why_not;
  for (const char* command : {"slurmctld -D", "slurmd -D -N n1", "slurmd -D -N n2"})
    start_daemon(command);
  return await([&] { return program("sinfo --noheader --format '%D %t'").out == "2 idle\n"; });
}

std::string Cluster::sbatch(const std::string& arguments) {
  const Finished submitted = program("sbatch --parsable " + arguments);
  if (submitted.exit_status != 0) fail("sbatch {}: {}", arguments, submitted.err);
  return std::string(trim(submitted.out));
}

std::string Cluster::field(const std::string& job, const std::string& name) {
  const Finished shown = program("scontrol --oneliner show job " + job);
  for (const std::string_view word : words(shown.out)) {
    if (word.starts_with(name + "=")) return std::string(word.substr(name.size() + 1));
  }
  fail("job {} has no {}: {}{}", job, name, shown.out, shown.err);
}

bool Cluster::in_queue(const std::string& job) {
  return !program("squeue --noheader --jobs " + job).out.empty();
}

std::string Cluster::log(const std::string& job) const {
  const Path file = path("ksweep-" + job + ".log");
  return std::filesystem::exists(file) ? read_file(file) : "";
}

Finished Cluster::wait_for_end(const std::string& job) {
  if (!patiently([&] { return !in_queue(job); }))
    fail("job {} did not end; its log:\n{}", job, log(job));
  const std::string code = field(job, "ExitCode");
  const auto parts = split(code, ':');
  const auto number = [&](std::size_t i) { return parse_integer(parts.at(i)).value_or(-1); };
  return {static_cast<int>(number(1) == 0 ? number(0) : 128 + number(1)), log(job), ""};
}

}  // namespace ksweep::test
