#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/process/child.hpp"
#include "common/support/clock.hpp"

namespace ksweep::worker {

/// Names the child programs `ksweep-NAME-compiler` and `ksweep-NAME-executor`.
struct ChildProgram {
  std::string name;
  bool runs_tools = false;  ///< It starts the user's programs; see `Child::Kind::tool_runner`.
  std::vector<std::string> command{};    ///< If it is set, it runs in place of such a program.
  std::vector<std::string> variables{};  ///< For its environment.
};

/// The worker's clocks and child processes. Tests override them, so that they need not wait.
class Platform {
 public:
  static Platform& real() {
    static Platform platform;
    return platform;
  }
  virtual ~Platform() = default;

  virtual double now_s() { return ksweep::now_s(); }
  virtual double unsuspended_s() { return ksweep::unsuspended_s(); }
  /// Looks in the folders of `KSWEEP_BACKEND_PATH`, then in `libexec/ksweep`. Throws if it fails.
  virtual Path find_child(const ChildProgram& program, std::string_view role);
  virtual std::unique_ptr<Child> start_compiler(const ChildProgram& program);
  virtual std::unique_ptr<Child> start_executor(const ChildProgram& program,
                                                const std::string& arch);

  /// Takes an idle child that is no longer needed, after that many more builds. It is killed,
  /// unless the platform keeps it for a later run, and then leaves `child` null.
  virtual void retire(std::unique_ptr<Child>& child, int /*builds*/) { child->kill(); }
  /// Ends the children that have been kept for too long.
  virtual void tidy() {}

  /// Sets `child` to a new process and returns its first message. Starts it again if it is killed
  /// from outside. Throws, with `what` and the child's output, if it ends or hangs.
  std::string await_greeting(std::unique_ptr<Child>& child, const std::string& what,
                             const std::function<std::unique_ptr<Child>()>& start);

 protected:
  virtual std::unique_ptr<Child> start_child(const std::vector<std::string>& command,
                                             Child::Kind kind,
                                             const std::vector<std::string>& variables) {
    return std::make_unique<Child>(command, kind, variables);
  }

 private:
  std::vector<std::string> command_of(const ChildProgram& program, std::string_view role);
};

/// Compilers leak memory, so each is replaced after this many builds.
inline constexpr int kBuildsPerChild = 200;

/// How long a child may take to send its first message.
inline constexpr double kGreetingLimitS = 120;

}  // namespace ksweep::worker
