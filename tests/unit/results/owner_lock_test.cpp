#include "results/owner_lock.hpp"

#include <cstdlib>

#include "common/support/error.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::owner_lock_test {
namespace {

/// The lines are those of owners: host, process, Slurm job, restarts and count.
class Lock : public ::testing::Test {
 public:
  void take(double silence_s) const { OwnerLock(folder / "lock", "out.h5", silence_s).confirm(); }

  Folder folder;
};

constexpr double kNever = 1e9;

TEST_F(Lock, AnOwnerThatDiedOnThisMachineIsNotWaitedFor) {
  folder.write("lock", host_name() + " 1 0 0 5\n");
  EXPECT_NO_THROW(take(kNever));
}

TEST_F(Lock, AnOwnerElsewhereIsDeadOnceItsCountStandsStill) {
  for (const char* line : {"elsewhere 7 0 0 5\n", "elsew", ""}) {
    folder.write("lock", line);
    EXPECT_NO_THROW(take(0.1));
  }
}

TEST_F(Lock, AnOwnerElsewhereThatCountsIsRespected) {
  folder.write("lock", "elsewhere 7 123 0 0\n");
  const std::jthread owner([&](const std::stop_token& stop) {
    for (int count = 1; !stop.stop_requested(); ++count) {
      std::filesystem::rename(folder.write("next", fmt::format("elsewhere 7 123 0 {}\n", count)),
                              folder / "lock");
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  });
  EXPECT_TRUE(
      fails_with("out.h5: another ksweep is writing it (process 7 on elsewhere, Slurm job 123)",
                 [&] { take(kNever); }));
}

TEST_F(Lock, ARequeuedJobTakesItsOwnLockAtOnce) {
  folder.write("lock", "elsewhere 7 123 0 5\n");
  setenv("SLURM_JOB_ID", "123", 1);
  setenv("SLURM_RESTART_COUNT", "1", 1);
  EXPECT_NO_THROW(take(kNever));
  unsetenv("SLURM_JOB_ID");
  unsetenv("SLURM_RESTART_COUNT");
}

TEST_F(Lock, AnOwnerThatWasReplacedFindsOutAndLeavesTheNewLockAlone) {
  {
    const OwnerLock frozen(folder / "lock", "out.h5");
    std::filesystem::rename(folder.write("next", "successor"), folder / "lock");
    EXPECT_TRUE(fails_with("taken by another ksweep", [&] { frozen.confirm(); }));
  }
  EXPECT_EQ(read_file(folder / "lock"), "successor");
}

}  // namespace
}  // namespace ksweep::owner_lock_test
