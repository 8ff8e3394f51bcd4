#pragma once

#include <functional>

#include "common/process/spawn.hpp"
#include "common/support/redactor.hpp"

namespace ksweep::worker::command {

/// Runs the user's programs in a scratch folder, and leaves nothing of them behind: no process,
/// whatever group or session it has moved to, and no file. A process has one runner.
///
/// The supervisor enforces the time limit. When it closes the channel or dies, the runner tidies up
/// and ends this process.
class Runner {
 public:
  using Reader = std::function<void(std::string_view)>;

  Runner();
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  /// Where the programs run.
  [[nodiscard]] Path folder() const { return root_ / "work"; }
  void empty_folder() const;

  /// If `errors` is empty, standard error goes to `output`. Throws if the program cannot start.
  ExitStatus run(std::vector<std::string> command, std::vector<std::string> variables,
                 const Reader& output, const Reader& errors);
  /// The end of all that the last program printed, redacted.
  [[nodiscard]] std::string tail() const;

  Redactor redactor;    ///< Applies to what programs print.
  std::string heading;  ///< What the message of a timeout shows before the tail.

 private:
  /// Reads what is available, and closes the pipe at end of file.
  void read_from(Descriptor& pipe, const Reader& reader);
  [[noreturn]] void tidy_and_exit() const;

  Path root_;
  /// It is longer than `tail()`, so that a value cut by the start of the tail is still redacted.
  std::string tail_;
};

}  // namespace ksweep::worker::command
