#include "common/process/event_loop.hpp"

#include "common/process/spawn.hpp"
#include "common/support/clock.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::event_loop_test {
namespace {

struct Pipe {
  std::pair<Descriptor, Descriptor> ends = make_pipe(false);

  void watch(std::vector<pollfd>& descriptors) const {
    descriptors.push_back({ends.first.get(), POLLIN, 0});
  }
};

/// How long a loop of three steps takes, each of which asks for this longest sleep.
double seconds_of_three_steps(const Pipe& pipe, double sleep_s) {
  const double start_s = now_s();
  int steps = 0;
  EventLoop loop(&pipe);
  loop.run_until([&] {
    loop.set_longest_sleep(sleep_s);
    return ++steps == 3;
  });
  EXPECT_EQ(steps, 3);
  return now_s() - start_s;
}

TEST(EventLoop, SleepsBetweenStepsUnlessADescriptorIsReadable) {
  const Pipe pipe;
  EXPECT_GE(seconds_of_three_steps(pipe, 0.03), 0.059);
  write_all(pipe.ends.second, "x", "the pipe");
  EXPECT_LT(seconds_of_three_steps(pipe, 30), 30);
}

}  // namespace
}  // namespace ksweep::event_loop_test
