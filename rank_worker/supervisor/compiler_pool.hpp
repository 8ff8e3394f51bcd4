#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>

#include "common/process/child.hpp"
#include "common/process/cores.hpp"
#include "common/protocol/child_messages.hpp"

namespace ksweep::worker {

/// One binary, wanted for as long as someone holds it.
struct Build {
  BinaryKey key = 0;
  std::function<BuildRequest()> request{};  ///< Called when a compiler is free.
  std::optional<Binary> result{};
  bool cached = false;
  int interruptions = 0;

  /// Once it has ended.
  [[nodiscard]] const Binary& binary() const { return result.value(); }
};

/// Compiler children that work through a queue of builds. Processes, not threads: a compiler can
/// crash or hang, and hiprtc holds a global lock.
class CompilerPool {
 public:
  /// Starts the first child, and throws if it does not come up.
  CompilerPool(const std::string& backend, double timeout_s);

  [[nodiscard]] const std::string& toolchain() const { return toolchain_; }
  /// Moves the running children to these cores; later ones get those of this process.
  void place(std::size_t size, const Cores& cores);
  [[nodiscard]] std::size_t size() const { return size_; }

  void submit(const std::shared_ptr<Build>& build) { queue_.push_back(build); }
  /// Builds that no child has started yet.
  [[nodiscard]] std::size_t queued() const { return queue_.size(); }

  /// Collects results, enforces the time limit and hands out work. Returns what has just ended.
  std::vector<std::shared_ptr<Build>> step();
  void watch(std::vector<pollfd>& descriptors) const;
  /// Ends all children at once, rather than one after another.
  void kill_all() const;

 private:
  struct Compiler {
    explicit Compiler(const std::string& backend);
    std::unique_ptr<Child> child;
    bool greeted = false;
    std::shared_ptr<Build> build;
    double started_s;
    int builds = 0;
  };

  /// False if the child must go.
  bool collect(Compiler& compiler, std::vector<std::shared_ptr<Build>>& ended);
  void hand_out();

  std::string backend_;
  double timeout_s_;
  std::string toolchain_;
  std::size_t size_ = 1;
  std::list<Compiler> compilers_;
  std::deque<std::weak_ptr<Build>> queue_;
  int failed_starts_ = 0;
};

}  // namespace ksweep::worker
