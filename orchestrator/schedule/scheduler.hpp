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
/// Builds cost the most, so all trials of a binary go to one worker. A worker takes a "tile" of
/// several binaries at a time and runs it problem by problem, so that one reference result serves
/// every binary of the tile. A worker takes another's trials only when no tile is left: first those
/// that are queued here and, once it is idle, those that the other holds but has not started.
class Scheduler {
 public:
  struct Item {
    TrialId id;
    std::uint64_t binary;
    std::uint64_t problem;
  };
  struct Assign {
    std::size_t worker;
    std::vector<TrialId> ids;
  };
  struct Recall {
    std::size_t worker;
    std::size_t count;
  };
  using Action = std::variant<Assign, Recall>;

  /// `compilers` gives, for each worker, how many binaries it can build at once.
  explicit Scheduler(const std::vector<std::size_t>& compilers);

  void add(const std::vector<Item>& items);
  /// A request stays open until it is answered by a `Assign` of 1 to `trials` trials.
  void request(std::size_t worker, std::size_t trials);
  void finished(std::size_t worker, TrialId id);
  /// Takes a worker's answer to a `Recall`: the trials that it gave up.
  void returned(std::size_t worker, const std::vector<TrialId>& ids);
  /// Gives all of the worker's trials to other workers, and forgets its request.
  void dismiss(std::size_t worker);
  /// Drops the trials that no worker holds, and recalls those that have not started.
  void drain();

  /// The messages to send to workers. Call it after any of the functions above.
  std::vector<Action> actions();

  [[nodiscard]] std::size_t undealt() const { return undealt_; }
  [[nodiscard]] std::size_t dealt() const { return dealt_; }

 private:
  struct Entry {
    TrialId id;
    std::uint64_t binary;
    std::uint64_t order;  ///< The position of its problem, by which a tile is sorted.
  };
  struct WorkerQueue {
    std::size_t tile_size = 0;
    std::size_t wanted = 0;
    std::deque<Entry> queue{};
    std::unordered_map<TrialId, Entry> held{};
    bool recall_pending = false;
    bool may_have_unstarted = false;
  };
  /// Pairs of a trial count and a worker, with the largest count last.
  using Ranking = std::set<std::pair<std::size_t, std::size_t>>;

  /// Applies `change` to a worker's state, and keeps the rankings and totals up to date.
  template <class Change>
  void update(std::size_t worker, Change change);
  void enqueue(std::size_t worker, std::vector<Entry> entries);
  void take_tile(std::size_t worker);
  void steal(std::size_t worker);
  Assign assign(std::size_t worker);
  Recall recall(std::size_t worker, std::size_t count);

  std::vector<WorkerQueue> workers_;
  /// The trials of each binary that no worker has taken yet.
  std::deque<std::vector<Entry>> unowned_;
  std::unordered_map<std::uint64_t, std::size_t> owners_;  ///< The worker of each binary.
  std::deque<std::size_t> waiting_;
  Ranking by_queue_, by_held_;
  std::size_t undealt_ = 0, dealt_ = 0, idle_ = 0, pending_recalls_ = 0;
  bool draining_ = false;
};

}  // namespace ksweep::orchestrator
