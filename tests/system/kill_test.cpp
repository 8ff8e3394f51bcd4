// Kills parts of a job at random moments. KSWEEP_KILLS and KSWEEP_KILL_SEED set how often and when;
// benchmarks/kills uses them.

#include <algorithm>
#include <array>
#include <csignal>
#include <map>
#include <thread>

#include "common/support/clock.hpp"
#include "common/support/parse.hpp"
#include "common/support/random.hpp"
#include "results/hdf5/result_file.hpp"
#include "tests/system/process_tree.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::kill_test {
namespace {

struct Blow {
  std::string_view name;
  bool (*strikes)(const Member&);
  bool all = false;  ///< All that it strikes, and not one of them.
  int signal = SIGKILL;
  bool ends_job = true;
};

bool is_launcher(const Member& member) {
  return member.program.starts_with("orterun") || member.program.starts_with("prte");
}

const auto kBlows = std::to_array<Blow>({
    {"the job", [](const Member& m) { return is_launcher(m) || m.rank >= 0; }, true},
    {"rank 0", [](const Member& m) { return m.rank == 0; }},
    {"a worker", [](const Member& m) { return m.rank > 0; }},
    {"an executor", [](const Member& m) { return m.program.ends_with("-executor"); }, false,
     SIGKILL, false},
    {"mpirun", is_launcher},
    {"mpirun, with Ctrl-C", is_launcher, false, SIGINT},
});

class Kills : public System {
 protected:
  Kills() {
    // Among the trials are wrong ones, crashes, and some that do not count toward the limit.
    // The slow config is seldom a finalist, so that the trials take longer than the finals.
    plant(
        "if (BLOCK == 64) usleep(15000); if (n % 50 == 7) y[n] = 0; if (n % 100 == 9) "
        "__builtin_trap();");
    edit("kernel.toml", "ceil_div(n, BLOCK)", "ceil_div(n, BLOCK) if n % 10 else 0");
    write("sweep.toml", R"toml(kernel = "kernel.toml"
problem.n = { min = 1, max = 160 }
run = { strategy = "random", trials = 270, samples = 1 }
)toml");
  }

  [[nodiscard]] std::map<TrialId, Status> statuses() const {
    std::map<TrialId, Status> all;
    for (const Row& row : rows()) all[row.trial.id] = row.outcome.status;
    return all;
  }

  /// What a reader sees now; a job that is just starting has left nothing.
  [[nodiscard]] std::vector<Row> rows_so_far() const {
    try {
      return rows();
    } catch (const Error&) {
      if (std::filesystem::exists(path("results.h5"))) throw;
      return {};
    }
  }

  /// False if the job had no such process at that moment.
  bool strike(const Blow& blow, double after_s, std::size_t trials) {
    Process job = start(sweep("sweep.toml"), static_cast<int>(2 + random_.below(2)));
    std::this_thread::sleep_for(std::chrono::duration<double>(after_s));
    const std::vector<Row> seen = rows_so_far();
    if (!job.running()) return false;
    const std::vector<Member> members = process_tree(job.pid());
    std::vector<Member> victims;
    std::ranges::copy_if(members, std::back_inserter(victims), blow.strikes);
    if (!blow.all && !victims.empty()) victims = {victims[random_.below(victims.size())]};
    for (const Member& victim : victims) kill(victim.pid, blow.signal);

    const Finished finished = job.wait();
    if (!blow.ends_job) {
      EXPECT_TRUE(exited(finished, 1));
    }
    EXPECT_TRUE(eventually([&] { return std::ranges::none_of(members, &Member::alive); }));
    if (std::filesystem::exists(path("results.h5"))) {
      EXPECT_TRUE(exited(program("h5dump -O /dev/null -o /dev/null results.h5"), 0));
    }
    if (!seen.empty()) expect_kept(seen, results());
    if (!victims.empty() && !seen.empty() && seen.size() < trials) ++amid_trials_;
    return !victims.empty();
  }

  [[nodiscard]] int amid_trials() const { return amid_trials_; }

  void resume_and_expect(const std::map<TrialId, Status>& undisturbed) {
    const std::vector<Row> left = rows_so_far();
    ASSERT_TRUE(exited(ksweep(sweep("sweep.toml"), static_cast<int>(random_.below(4))), 1));
    EXPECT_TRUE(statuses() == undisturbed) << results().describe_counts();
    expect_kept(left, results());
    // The reader would merge two rows of one trial, so they are counted in the table itself.
    EXPECT_TRUE(contains(program("h5dump -H -d trials/twice results.h5").out,
                         fmt::format("SIMPLE {{ ( {} )", undisturbed.size())));
    EXPECT_FALSE(std::filesystem::exists(path("results.h5.journal")));
  }

  double random_share() { return static_cast<double>(random_.below(1000)) / 1000; }

 private:
  int amid_trials_ = 0;
  Random random_{
      static_cast<std::uint64_t>(parse_integer(environment("KSWEEP_KILL_SEED")).value_or(1))};
};

TEST_F(Kills, LoseNothingAndBlameNothing) {
  const double started_s = now_s();
  ASSERT_TRUE(exited(ksweep(sweep("sweep.toml"), 3), 1));
  const double whole_s = now_s() - started_s;
  const std::map<TrialId, Status> undisturbed = statuses();
  for (const Status status : {Status::pass, Status::invalid, Status::crash, Status::wrong})
    ASSERT_GT(results().count(status), 0U) << name_of(status);

  const auto wanted = static_cast<std::size_t>(
      parse_integer(environment("KSWEEP_KILLS")).value_or(std::ssize(kBlows)));
  std::map<std::string_view, int> dealt;
  for (std::size_t kills = 0; kills < wanted && !HasFailure();) {
    std::filesystem::remove(path("results.h5"));
    // The second blow meets a job that resumes. A third could rightly blame a trial.
    for (int turn = 0; turn < 2 && kills < wanted; ++turn) {
      const Blow& blow = kBlows.at(kills % kBlows.size());
      const double after_s = random_share() * whole_s;
      SCOPED_TRACE(fmt::format("kill {}: {} after {:.2f} s", kills, blow.name, after_s));
      if (!strike(blow, after_s, undisturbed.size())) break;
      ++kills;
      ++dealt[blow.name];
    }
    resume_and_expect(undisturbed);
  }
  for (const auto& [name, count] : dealt) fmt::print("killed {}: {}\n", name, count);
  fmt::print("with some trials done and some not: {}\n", amid_trials());
}

}  // namespace
}  // namespace ksweep::test::kill_test
