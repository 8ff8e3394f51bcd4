#pragma once

#include <cmath>
#include <list>
#include <map>

#include "rank_worker/supervisor/platform.hpp"

namespace ksweep::worker {

/// Keeps idle compilers and executors for a few seconds after a run, and gives them to the next.
class ReusingPlatform final : public Platform {
 public:
  ReusingPlatform() = default;
  ReusingPlatform(const ReusingPlatform&) = delete;
  ReusingPlatform& operator=(const ReusingPlatform&) = delete;
  ~ReusingPlatform() override { end_until(INFINITY); }

  void retire(std::unique_ptr<Child>& child, int builds) override;
  void tidy() override;
  void end_all() { end_until(INFINITY); }

 protected:
  std::unique_ptr<Child> start_child(const std::vector<std::string>& command, Child::Kind kind,
                                     const std::vector<std::string>& variables) override;

 private:
  struct History {
    std::string started_as;  ///< Its command and variables; empty if it cannot be kept.
    int builds = 0;
  };
  struct Kept {
    std::unique_ptr<Child> child;
    double since_s;
  };

  /// Ends the children that were retired before that time.
  void end_until(double time_s);

  std::map<pid_t, History> histories_;
  std::list<Kept> kept_;
};

}  // namespace ksweep::worker
