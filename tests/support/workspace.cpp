#include "tests/support/workspace.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <thread>

#include "common/support/clock.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"
#include "results/result_store.hpp"

namespace ksweep::test {
namespace {

/// Only a hang reaches this, even on a busy machine.
constexpr double kPatienceS = 400;

}  // namespace

::testing::AssertionResult exited(const Finished& finished, int exit_status) {
  if (finished.exit_status == exit_status) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << fmt::format("exit status {}, not {}\nstandard output:\n{}\nstandard error:\n{}",
                        finished.exit_status, exit_status, finished.out, finished.err);
}

::testing::AssertionResult contains(const std::string& text, const std::string& part) {
  return ::testing::AssertionResult(text.find(part) != std::string::npos)
         << fmt::format("looked for \"{}\" in:\n{}", part, text);
}

::testing::AssertionResult ended_as(const Row& row, Status status) {
  if (row.outcome.status == status) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "expected " << name_of(status) << ": " << row.describe();
}

bool eventually(const std::function<bool()>& condition) {
  const double limit_s = now_s() + kPatienceS;
  while (!condition()) {
    if (now_s() > limit_s) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

Process::Process(const std::string& command, Path log) : log_(std::move(log)) {
  std::string shell = "/bin/sh";
  std::string option = "-c";
  std::string line =
      fmt::format("exec </dev/null >{0}.out 2>{0}.err; {1}", shell_quote(log_.string()), command);
  const std::array<char*, 4> arguments{shell.data(), option.data(), line.data(), nullptr};
  if (posix_spawn(&pid_, shell.c_str(), nullptr, nullptr, arguments.data(), environ) != 0) {
    fail("cannot start {}", command);
  }
}

Process::~Process() {
  // Unlike a kill, this lets `mpirun` end its ranks.
  signal(SIGTERM);
  if (eventually([&] { return !running(); })) return;
  signal(SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Process::running() {
  int status = 0;
  if (!exit_status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    exit_status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !exit_status_;
}

void Process::signal(int number) {
  if (running()) kill(pid_, number);
}

bool Process::prints(const std::string& text) {
  const Path err = log_.string() + ".err";
  const auto printed = [&] {
    return std::filesystem::exists(err) && contains(read_file(err), text);
  };
  return eventually([&] { return !running() || printed(); }) && printed();
}

Finished Process::wait() {
  const bool ended = eventually([&] { return !running(); });
  std::string err = read_file(log_.string() + ".err");
  if (!ended) fail("the command did not end; it printed:\n{}", err);
  return {exit_status_.value_or(-1), read_file(log_.string() + ".out"), std::move(err)};
}

std::string Row::describe() const {
  std::string text;
  for (const auto& [name, value] : parameters) text += fmt::format("{}={} ", name, value.str());
  return fmt::format("{}ended as {}: {}", text, name_of(outcome.status), outcome.message);
}

Workspace::Workspace()
    : variables_{{"KSWEEP_CACHE_DIR", path("cache")},
                 // What a killed job leaves goes with the workspace.
                 {"TMPDIR", path("tmp")},
                 {"OMPI_MCA_btl_vader_backing_directory", path("tmp")},
                 {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
                 {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"}} {
  std::filesystem::create_directory(path("tmp"));
  // Debian's NumPy is for the system's Python, which need not be the first on the PATH.
  if (environment("KSWEEP_PYTHON").empty()) set_variable("KSWEEP_PYTHON", "/usr/bin/python3");
  if (const std::string seed = environment("KSWEEP_TEST_SEED_CACHE"); !seed.empty())
    std::filesystem::copy(seed, path("cache"), std::filesystem::copy_options::recursive);
}

void Workspace::write(const std::string& name, const std::string& text) const {
  std::filesystem::create_directories(path(name).parent_path());
  write_file(path(name), text);
}

void Workspace::edit(const std::string& name, const std::string& from,
                     const std::string& to) const {
  std::string text = read_file(path(name));
  const std::size_t at = text.find(from);
  if (at == std::string::npos) fail("{} does not hold \"{}\"", name, from);
  write(name, text.replace(at, from.size(), to));
}

void Workspace::set_variable(const std::string& name, const std::string& value) {
  variables_[name] = value;
}

void Workspace::use_stand_in_gpus(const std::string& models) {
  set_variable("KSWEEP_BACKEND_PATH", install_prefix() / "tests/stand-in");
  set_variable("STAND_IN_GPUS", models);
  set_variable("STAND_IN_FOLDER", folder_.path());
}

Process Workspace::start_program(const std::string& command) {
  std::string line = "cd " + shell_quote(folder_.path().string());
  for (const auto& [name, value] : variables_) {
    line += fmt::format(" && export {}={}", name, shell_quote(value));
  }
  // With `exec`, signals reach the program and not a shell.
  return {line + " && exec " + command, path(fmt::format("command{}", ++commands_))};
}

Process Workspace::start(const std::string& arguments, int ranks) {
  const std::string launcher =
      ranks == 0 ? "" : fmt::format("mpirun --oversubscribe --bind-to none -n {} ", ranks);
  const Path program = install_prefix() / "bin/ksweep";
  return start_program(launcher + shell_quote(program.string()) + " " + arguments);
}

Results Workspace::results(const std::string& file) const { return read_results(path(file)); }

std::vector<Row> Workspace::rows(const std::string& file) const {
  const Results all = results(file);
  std::vector<Row> rows;
  for (std::size_t index = 0; index < all.size(); ++index) {
    Row row{all.at(index), {}};
    const auto name = [&](const std::vector<std::string>& names, const Point& point) {
      for (std::size_t i = 0; i < names.size(); ++i) row.parameters[names[i]] = point.at(i);
    };
    name(all.family(row).problem_names, row.trial.problem);
    name(all.family(row).config_names, row.trial.config);
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace ksweep::test
