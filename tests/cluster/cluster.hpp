#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tests/support/workspace.hpp"

namespace ksweep::test {

/// A real Slurm of the test's own, on loopback: the nodes `n1` and `n2`, with four stand-in GPUs
/// each. Where Slurm is absent or cannot run the test is skipped, unless KSWEEP_REQUIRE_SLURM is 1.
class Cluster : public ::testing::Test, protected Workspace {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// Gives the id of the job. The arguments are shell words.
  std::string sbatch(const std::string& arguments);

  /// A field of `scontrol show job`, such as `JobState`.
  std::string field(const std::string& job, const std::string& name);

  /// Waits until the job has left the queue for good. `out` is its log.
  Finished wait_for_end(const std::string& job);

  [[nodiscard]] bool in_queue(const std::string& job);
  [[nodiscard]] std::string log(const std::string& job) const;

 private:
  void write_configuration() const;
  void start_daemon(const std::string& command);
  /// Why it could not; empty if the nodes are up.
  std::string start_slurm();
  /// Empty once the condition holds; else what the daemons said, if one ends or time runs out.
  std::string await(const std::function<bool()>& condition);

  std::vector<std::unique_ptr<Process>> daemons_;
  bool up_ = false;
};

}  // namespace ksweep::test
