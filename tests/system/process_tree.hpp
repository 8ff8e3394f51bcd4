#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace ksweep::test {

/// A process of a job that the test has started.
struct Member {
  pid_t pid = 0;
  std::string program;  ///< The name of its executable.
  int rank = -1;        ///< Unless it is a rank under `mpirun`.

  /// False once it has ended, even if nobody has waited for it.
  [[nodiscard]] bool alive() const;
};

/// The process and all its descendants, parents first.
std::vector<Member> process_tree(pid_t root);

}  // namespace ksweep::test
