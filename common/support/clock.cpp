#include "common/support/clock.hpp"

#include <fmt/chrono.h>

#include <ctime>

namespace ksweep {

std::string utc_now() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return fmt::format("{:%FT%T}.{:06}Z", fmt::gmtime(now.tv_sec), now.tv_nsec / 1000);
}

}  // namespace ksweep
