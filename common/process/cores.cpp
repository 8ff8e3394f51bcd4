#include "common/process/cores.hpp"

#include <sched.h>

#include "common/support/parse.hpp"
#include "common/support/text.hpp"

namespace ksweep {

Cores allowed_cores() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) fail_errno("cannot read the CPU affinity");
  Cores cores;
  for (std::size_t core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) cores.push_back(static_cast<std::int64_t>(core));
  }
  return cores;
}

Cores cores_near(const std::string& address, const Path& devices) {
  const Path file = devices / address / "local_cpulist";
  if (std::error_code unknown; !std::filesystem::exists(file, unknown)) return {};
  const std::string list = read_file(file);  // Such as `0-15,32-47`.
  Cores cores;
  for (const std::string_view range : split(trim(list), ',')) {
    const auto ends = split(range, '-');
    const std::int64_t last = parse_integer(ends.back()).value_or(-1);
    for (std::int64_t core = parse_integer(ends.front()).value_or(0); core <= last; ++core)
      cores.push_back(core);
  }
  return cores;
}

void bind_to(const Cores& cores, pid_t process) {
  cpu_set_t mask{};
  for (const std::int64_t core : cores) CPU_SET(static_cast<std::size_t>(core), &mask);
  sched_setaffinity(process, sizeof mask, &mask);
}

}  // namespace ksweep
