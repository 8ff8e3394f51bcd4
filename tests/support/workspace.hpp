#pragma once

// Runs the real `ksweep` in a temporary folder, as a user would, and reads what it leaves.

#include <gtest/gtest.h>
#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/support/files.hpp"
#include "results/results.hpp"

namespace ksweep::test {

struct Finished {
  int exit_status = 0;  ///< As a shell gives it: 128 and the signal, for a process that was killed.
  std::string out;
  std::string err;
};

::testing::AssertionResult exited(const Finished& finished, int exit_status);
::testing::AssertionResult contains(const std::string& text, const std::string& part);

/// Polls until the condition holds; false if it does not within minutes.
bool eventually(const std::function<bool()>& condition);

/// A shell command in the background. It is ended with this object.
class Process {
 public:
  /// Its output goes to files whose names begin with `log`.
  Process(const std::string& command, Path log);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  bool running();
  /// Waits for a text on its standard error; false if it ends without.
  bool prints(const std::string& text);
  void signal(int number);
  /// Throws if it does not end within minutes.
  Finished wait();

 private:
  pid_t pid_ = 0;
  Path log_;
  std::optional<int> exit_status_;
};

/// A record with its parameters by name.
struct Row : Record {
  std::map<std::string, Value> parameters;

  [[nodiscard]] const Value& operator[](const std::string& name) const {
    return parameters.at(name);
  }
  /// Its parameters, status and message.
  [[nodiscard]] std::string describe() const;
};

::testing::AssertionResult ended_as(const Row& row, Status status);

/// The current folder of every command, with a binary cache of its own.
class Workspace {
 public:
  Workspace();

  [[nodiscard]] Path path(const std::string& name) const { return folder_.path() / name; }
  void write(const std::string& name, const std::string& text) const;
  /// Replaces a text that the file must hold.
  void edit(const std::string& name, const std::string& from, const std::string& to) const;
  void set_variable(const std::string& name, const std::string& value);
  /// Gives the host back end devices that pose as GPUs of these models; see `stand_in_gpus.cpp`.
  void use_stand_in_gpus(const std::string& models);

  /// Commands and arguments are shell words. With `ranks` above 0, `mpirun` starts ksweep.
  Process start_program(const std::string& command);
  Process start(const std::string& arguments, int ranks = 0);
  Finished program(const std::string& command) { return start_program(command).wait(); }
  Finished ksweep(const std::string& arguments, int ranks = 0) {
    return start(arguments, ranks).wait();
  }

  [[nodiscard]] Results results(const std::string& file = "results.h5") const;
  [[nodiscard]] std::vector<Row> rows(const std::string& file = "results.h5") const;

 private:
  TemporaryFolder folder_;
  std::map<std::string, std::string> variables_;
  int commands_ = 0;
};

}  // namespace ksweep::test
