#pragma once

#include <poll.h>

#include <functional>
#include <vector>

namespace ksweep {

/// Drives an object that supervises child processes, such as a worker or a compiler pool. The loop
/// alternates between a step that does not block and a sleep on the children's descriptors.
class EventLoop {
 public:
  /// The sleep is at most this long by default, so that a step can enforce time limits.
  static constexpr double kTickS = 0.02;

  /// `source->watch(descriptors)` adds the descriptors to sleep on. It must outlive the loop.
  template <class Source>
  explicit EventLoop(const Source* source)
      : watch_([source](std::vector<pollfd>& descriptors) { source->watch(descriptors); }) {}

  /// Calls `step` until it returns true. A readable descriptor or a signal ends a sleep early.
  void run_until(const std::function<bool()>& step) const;

  /// A step may call this, to poll for events that have no descriptor.
  void set_longest_sleep(double seconds) { longest_sleep_s_ = seconds; }

 private:
  std::function<void(std::vector<pollfd>&)> watch_;
  double longest_sleep_s_ = kTickS;
};

}  // namespace ksweep
