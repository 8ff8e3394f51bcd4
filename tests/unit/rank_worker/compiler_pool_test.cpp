#include "rank_worker/supervisor/compiler_pool.hpp"

#include "tests/unit/rank_worker/fake_platform.hpp"

namespace ksweep::worker::compiler_pool_test {
namespace {

class Compilers : public ::testing::Test {
 public:
  std::shared_ptr<Build> submit(const std::string& source) {
    auto build = std::make_shared<Build>();
    build->request = [source] { return BuildRequest{source}; };
    pool.submit(build);
    return build;
  }

  /// Lets the pool replace a child and give it work. Gives the source that the newest child got.
  std::string next_source() {
    pool.step();
    pool.step();
    return newest().channel.receive<BuildRequest>(false).value_or(BuildRequest{}).source;
  }

  FakeProcess& newest() { return platform.compilers.back(); }

  FakePlatform platform;
  CompilerPool pool{{"fake"}, 60, platform};
};

TEST_F(Compilers, AHungBuildTimesOutAndTheNextGetsANewChild) {
  const auto hung = submit("first");
  const auto next = submit("second");
  ASSERT_EQ(next_source(), "first");
  platform.time_s += 59;
  EXPECT_TRUE(pool.step().empty());
  platform.time_s += 2;
  EXPECT_EQ(pool.step(), Builds{hung});
  EXPECT_EQ(hung->binary().status, Status::timeout);
  EXPECT_TRUE(contains(hung->binary().message, "the build took longer than 1m"));
  EXPECT_TRUE(platform.compilers.front().ended);
  ASSERT_EQ(next_source(), "second");
  newest().channel.send(Binary{.code = "code"});
  EXPECT_EQ(pool.step(), Builds{next});
  EXPECT_EQ(next->binary().code, "code");
}

TEST_F(Compilers, AnIdleChildNeverTimesOut) {
  platform.time_s += 1e6;
  const auto build = submit("first");
  EXPECT_EQ(next_source(), "first");
  EXPECT_FALSE(build->result);
  EXPECT_EQ(platform.compilers.size(), 1U);
}

TEST_F(Compilers, ACrashFailsItsBuildAtOnce) {
  const auto build = submit("first");
  ASSERT_EQ(next_source(), "first");
  newest().die({SIGSEGV});
  pool.step();
  EXPECT_EQ(build->binary().status, Status::build_error);
  EXPECT_TRUE(contains(build->binary().message, "the compiler was killed by signal 11"));
}

TEST_F(Compilers, AKillFromOutsideIsRetriedTwice) {
  const auto build = submit("first");
  for (int attempt = 0; attempt < 3; ++attempt) {
    ASSERT_EQ(next_source(), "first") << attempt;
    newest().die({SIGKILL});
  }
  pool.step();
  EXPECT_EQ(build->binary().status, Status::build_error);
}

TEST_F(Compilers, ABuildThatNobodyHoldsIsDropped) {
  submit("first");
  const auto held = submit("second");
  EXPECT_EQ(next_source(), "second");
}

TEST_F(Compilers, ChildrenStartOnlyForQueuedBuildsAndUpToThePoolsSize) {
  pool.place(3, {});
  Builds builds{submit("1"), submit("2")};
  next_source();
  EXPECT_EQ(platform.compilers.size(), 2U);
  for (const char* source : {"3", "4", "5", "6"}) builds.push_back(submit(source));
  EXPECT_EQ(next_source(), "3");
  EXPECT_EQ(platform.compilers.size(), 3U);
  EXPECT_TRUE(pool.saturated());
}

TEST_F(Compilers, AFullDiskStopsTheRun) {
  const auto build = submit("first");
  next_source();
  newest().channel.send(Binary{Status::build_error, "ld: No space left on device"});
  EXPECT_TRUE(fails_with("free some space", [&] { pool.step(); }));
}

TEST_F(Compilers, ReplacementsThatNeverGreetStopTheRun) {
  platform.on_compiler_start = [](FakeProcess&) {};
  newest().die({0, 1});
  const auto build = submit("first");
  EXPECT_TRUE(fails_with("no compiler starts", [&] {
    for (int step = 0; step < 30; ++step) {
      pool.step();
      platform.time_s += kGreetingLimitS + 1;
    }
  }));
  EXPECT_FALSE(build->result);
}

TEST(FirstCompiler, StartsAgainAfterAKillFromOutside) {
  FakePlatform platform;
  platform.on_compiler_start = [&](FakeProcess& process) {
    platform.compilers.size() < 3 ? process.die({SIGKILL}) : process.channel.send(Toolchain{"3rd"});
  };
  EXPECT_EQ(CompilerPool({"fake"}, 60, platform).toolchain(), "3rd");
}

TEST(FirstCompiler, IsAnErrorIfItExitsOrHangs) {
  FakePlatform platform;
  const auto start = [&] { const CompilerPool pool({"fake"}, 60, platform); };
  platform.on_compiler_start = [](FakeProcess& process) { process.die({0, 2}); };
  EXPECT_TRUE(fails_with("the fake back end's compiler exited with status 2", start));
  platform.on_compiler_start = [](FakeProcess&) {};
  platform.tick_s = 100;
  EXPECT_TRUE(fails_with("did not start within 2m", start));
}

}  // namespace
}  // namespace ksweep::worker::compiler_pool_test
