#pragma once

#include <functional>

#include "common/process/spawn.hpp"
#include "common/support/redactor.hpp"

namespace ksweep::worker::command {

/// Starts other people's programs in a scratch folder, and sees that nothing of them stays: no
/// process, whatever group or session it has moved to, and no file. A process has one of these.
///
/// The supervisor keeps the time. When it closes the channel, or dies, the runner tidies up and
/// ends this process.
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

  /// Without a reader of its own, standard error goes with the output. Throws if the program
  /// cannot start.
  ExitStatus run(std::vector<std::string> command, std::vector<std::string> variables,
                 const Reader& output, const Reader& errors);
  /// For what programs print from now on.
  void set_redactor(Redactor redactor) { redactor_ = std::move(redactor); }
  [[nodiscard]] const Redactor& redactor() const { return redactor_; }
  /// The end of all that the last program printed, redacted.
  [[nodiscard]] std::string tail() const;

 private:
  /// Closes the pipe at its end.
  void read_from(Descriptor& pipe, const Reader& reader);
  [[noreturn]] void tidy_and_exit() const;

  Path root_;
  Redactor redactor_;
  /// Longer than `tail`, by enough to know a value that its start cuts through.
  std::string tail_;
};

}  // namespace ksweep::worker::command
