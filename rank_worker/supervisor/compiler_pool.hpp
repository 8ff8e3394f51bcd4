#pragma once

#include <deque>
#include <list>

#include "common/process/cores.hpp"
#include "common/protocol/child_messages.hpp"
#include "rank_worker/supervisor/platform.hpp"

namespace ksweep::worker {

/// One binary that is queued, being built or ready. A queued build that nobody holds is dropped.
struct Build {
  BinaryKey key = 0;
  std::function<BuildRequest()> request{};  ///< Called when a compiler is free.
  std::optional<Binary> result{};           ///< Set once the build has ended.
  std::uint64_t code_hash = 0;              ///< Of the result; set by the `Builder`.
  bool cached = false;
  KillRetries retries{};

  [[nodiscard]] const Binary& binary() const { return result.value(); }
};
using Builds = std::vector<std::shared_ptr<Build>>;

/// Compiler children that work through a queue of builds. They are processes and not threads,
/// because a compiler can crash or hang, and because hiprtc holds a global lock.
class CompilerPool {
 public:
  /// Starts the first child, and throws if it does not come up.
  CompilerPool(ChildProgram program, double timeout_s, Platform& platform = Platform::real());

  [[nodiscard]] const std::string& toolchain() const { return toolchain_; }
  /// Sets the number of children and binds the running ones. Later ones inherit this process's
  /// cores.
  void place(std::size_t size, const Cores& cores);

  void submit(const std::shared_ptr<Build>& build) { queue_.push_back(build); }
  /// Whether a build is queued for every child.
  [[nodiscard]] bool saturated() const { return queue_.size() >= size_; }

  /// Collects results, enforces the time limit and starts builds. Returns those that just ended.
  Builds step();
  void watch(std::vector<pollfd>& descriptors) const;
  /// Gives up all children at once, which is quicker than ending one after another.
  void retire_all();

 private:
  struct Compiler {
    std::unique_ptr<Child> child{};
    double started_s = 0;  ///< When its build began, or the process if it has not greeted yet.
    bool greeted = false;
    std::shared_ptr<Build> build{};
    int builds = 0;
  };

  /// Returns false if the child must be replaced.
  bool collect(Compiler& compiler, Builds& ended);
  void start_builds();

  ChildProgram program_;
  double timeout_s_;
  Platform* platform_;
  std::string toolchain_;
  std::size_t size_ = 1;
  std::list<Compiler> compilers_;
  std::deque<std::weak_ptr<Build>> queue_;
  int failed_starts_ = 0;
};

}  // namespace ksweep::worker
