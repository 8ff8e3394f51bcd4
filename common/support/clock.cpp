#include "common/support/clock.hpp"

#include <fmt/format.h>

#include <array>
#include <ctime>

namespace ksweep {

std::string utc_now() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  std::tm parts{};
  std::array<char, 32> text{};
  static_cast<void>(
      std::strftime(text.data(), text.size(), "%FT%T", gmtime_r(&now.tv_sec, &parts)));
  return fmt::format("{}.{:06}Z", text.data(), now.tv_nsec / 1000);
}

}  // namespace ksweep
