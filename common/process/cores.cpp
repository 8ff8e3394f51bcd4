#include "common/process/cores.hpp"

#include <sched.h>

#include "common/support/files.hpp"

namespace ksweep {

std::vector<std::int64_t> allowed_cores() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) fail_errno("cannot read the CPU affinity");
  std::vector<std::int64_t> cores;
  for (std::size_t core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) cores.push_back(static_cast<std::int64_t>(core));
  }
  return cores;
}

}  // namespace ksweep
