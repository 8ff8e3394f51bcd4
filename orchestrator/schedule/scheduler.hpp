#pragma once

#include <deque>
#include <set>
#include <unordered_map>
#include <variant>
#include <vector>

#include "common/family/trial.hpp"

namespace ksweep::orchestrator {

/// Decides which worker runs which trial. It is a state machine without clock or I/O.
///
/// Builds cost most, so all trials of a binary go to one worker. A worker takes binaries a tile at
/// a time and goes through the tile problem by problem, so that a reference result serves every
/// binary of the tile. Only when no tile is left does a worker take another's trials: first those
/// that are not dealt yet, and, once it is idle, those that the other has not started.
class Scheduler {
 public:
  struct Item {
    TrialId id;
    std::uint64_t binary;
    std::uint64_t problem;
  };
  struct Deal {
    std::size_t worker;
    std::vector<TrialId> ids;
  };
  struct TakeBack {
    std::size_t worker;
    std::size_t count;
  };
  using Action = std::variant<Deal, TakeBack>;

  /// For each worker, how many binaries it can build at once.
  explicit Scheduler(const std::vector<std::size_t>& compilers);

  void add(const std::vector<Item>& items);
  /// A request stands until it is answered by a Deal of 1 to `trials` trials.
  void request(std::size_t worker, std::size_t trials);
  void finished(std::size_t worker, TrialId id);
  /// The answer to a TakeBack.
  void returned(std::size_t worker, const std::vector<TrialId>& ids);
  /// Gives all that the worker holds to others, and forgets its request.
  void dismiss(std::size_t worker);
  /// Forgets what is not dealt, and takes back what is not started.
  void drain();

  /// What to do after any of the above.
  std::vector<Action> actions();

  [[nodiscard]] std::size_t undealt() const { return undealt_; }
  [[nodiscard]] std::size_t dealt() const { return dealt_; }

 private:
  struct Entry {
    TrialId id;
    std::uint64_t binary;
    std::uint64_t order;  ///< Of its problem.
  };
  struct WorkerQueue {
    std::size_t tile_size = 0;
    std::size_t wanted = 0;
    std::deque<Entry> queue{};
    std::unordered_map<TrialId, Entry> held{};
    bool asked_back = false;
    bool can_give = false;
  };
  /// Workers by an amount, the largest last.
  using Ranking = std::set<std::pair<std::size_t, std::size_t>>;

  /// Changes a seat, and keeps the rankings and the counts in step.
  template <class Change>
  void update(std::size_t worker, Change change);
  void enqueue(std::size_t worker, std::vector<Entry> entries);
  void take_tile(std::size_t worker);
  void steal(std::size_t worker);
  Deal deal(std::size_t worker);
  TakeBack take_back(std::size_t worker, std::size_t count);

  std::vector<WorkerQueue> seats_;
  std::deque<std::vector<Entry>> groups_;  ///< Each is one binary's trials, and has no worker yet.
  std::unordered_map<std::uint64_t, std::size_t> owners_;  ///< By binary.
  std::deque<std::size_t> waiting_;
  Ranking by_queue_, by_held_;
  std::size_t undealt_ = 0, dealt_ = 0, idle_ = 0, asked_back_ = 0;
  bool draining_ = false;
};

}  // namespace ksweep::orchestrator
