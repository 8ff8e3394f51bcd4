#pragma once

#include <functional>

#include "common/process/spawn.hpp"

namespace ksweep::command {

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
  Ending run(std::vector<std::string> command, std::vector<std::string> variables,
             const Reader& output, const Reader& errors);
  /// The end of all that the last program printed.
  [[nodiscard]] const std::string& tail() const { return tail_; }

 private:
  /// Closes the pipe at its end.
  void read_from(Descriptor& pipe, const Reader& reader);
  [[noreturn]] void leave() const;

  Path root_;
  std::string tail_;
};

}  // namespace ksweep::command
