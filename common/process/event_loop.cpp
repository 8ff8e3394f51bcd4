#include "common/process/event_loop.hpp"

#include "common/process/child.hpp"

namespace ksweep {

void EventLoop::run_until(const std::function<bool()>& step) const {
  while (!step()) {
    if (longest_sleep_s_ <= 0) continue;
    std::vector<pollfd> descriptors;
    watch_(descriptors);
    wait_for(descriptors, longest_sleep_s_);
  }
}

}  // namespace ksweep
