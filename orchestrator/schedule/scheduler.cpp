#include "orchestrator/schedule/scheduler.hpp"

#include <algorithm>

namespace ksweep::orchestrator {

Scheduler::Scheduler(const std::vector<std::size_t>& compilers) {
  constexpr std::size_t kSmallestTile = 32;
  constexpr std::size_t kTilePerCompiler = 4;
  for (const std::size_t count : compilers)
    workers_.push_back({std::max(kSmallestTile, kTilePerCompiler * count)});
}

template <class Change>
void Scheduler::update(std::size_t worker, Change change) {
  WorkerQueue& state = workers_[worker];
  const auto is_idle = [&] { return state.wanted > 0 && state.held.empty() ? 1U : 0U; };
  by_queue_.erase({state.queue.size(), worker});
  by_held_.erase({state.held.size(), worker});
  idle_ -= is_idle();
  dealt_ -= state.held.size();
  change(state);
  dealt_ += state.held.size();
  idle_ += is_idle();
  if (!state.queue.empty()) by_queue_.emplace(state.queue.size(), worker);
  if (state.may_have_unstarted && !state.recall_pending && !state.held.empty())
    by_held_.emplace(state.held.size(), worker);
}

void Scheduler::add(const std::vector<Item>& items) {
  std::unordered_map<std::uint64_t, std::uint64_t> order_of;
  std::unordered_map<std::uint64_t, std::size_t> group_of;
  std::vector<std::vector<Entry>> groups;
  std::unordered_map<std::size_t, std::vector<Entry>> owned;
  for (const Item& item : items) {
    const Entry entry{item.id, item.binary,
                      order_of.try_emplace(item.problem, order_of.size()).first->second};
    if (const auto owner = owners_.find(item.binary); owner != owners_.end()) {
      owned[owner->second].push_back(entry);
      continue;
    }
    const auto [group, inserted] = group_of.try_emplace(item.binary, groups.size());
    if (inserted) groups.emplace_back();
    groups[group->second].push_back(entry);
  }
  // Binaries that run the same problems are put side by side, so that they share a tile.
  std::ranges::stable_sort(groups, {}, [](const auto& group) { return group.front().order; });
  std::ranges::move(groups, std::back_inserter(unowned_));
  for (auto& [worker, entries] : owned) enqueue(worker, std::move(entries));
  undealt_ += items.size();
}

void Scheduler::enqueue(std::size_t worker, std::vector<Entry> entries) {
  std::ranges::stable_sort(entries, {}, &Entry::order);
  update(worker, [&](WorkerQueue& state) {
    state.queue.insert(state.queue.end(), entries.begin(), entries.end());
  });
}

void Scheduler::request(std::size_t worker, std::size_t trials) {
  if (workers_[worker].wanted == 0) waiting_.push_back(worker);
  update(worker, [&](WorkerQueue& state) { state.wanted = std::max<std::size_t>(trials, 1); });
}

void Scheduler::finished(std::size_t worker, TrialId id) {
  update(worker, [&](WorkerQueue& state) { state.held.erase(id); });
}

void Scheduler::returned(std::size_t worker, const std::vector<TrialId>& ids) {
  std::vector<Entry> entries;
  update(worker, [&](WorkerQueue& state) {
    state.recall_pending = false;
    state.may_have_unstarted = !ids.empty();
    for (const TrialId id : ids) {
      if (const auto held = state.held.extract(id)) entries.push_back(held.mapped());
    }
  });
  --pending_recalls_;
  if (draining_ || entries.empty()) return;
  undealt_ += entries.size();
  unowned_.push_back(std::move(entries));
}

void Scheduler::dismiss(std::size_t worker) {
  std::vector<Entry> entries;
  update(worker, [&](WorkerQueue& state) {
    if (state.recall_pending) --pending_recalls_;
    if (!draining_) {
      for (const auto& [id, entry] : state.held) entries.push_back(entry);
      undealt_ += entries.size();
      entries.insert(entries.end(), state.queue.begin(), state.queue.end());
    }
    state = {state.tile_size};
  });
  std::erase(waiting_, worker);
  std::erase_if(owners_, [&](const auto& owner) { return owner.second == worker; });
  if (!entries.empty()) unowned_.push_front(std::move(entries));
}

void Scheduler::drain() {
  draining_ = true;
  unowned_.clear();
  while (!by_queue_.empty())
    update(by_queue_.begin()->second, [](WorkerQueue& state) { state.queue.clear(); });
  undealt_ = 0;
}

void Scheduler::take_tile(std::size_t worker) {
  const std::size_t share = (unowned_.size() + workers_.size() - 1) / workers_.size();
  std::vector<Entry> tile;
  for (std::size_t i = std::min(workers_[worker].tile_size, share); i > 0;
       --i, unowned_.pop_front()) {
    owners_.try_emplace(unowned_.front().front().binary, worker);
    tile.insert(tile.end(), unowned_.front().begin(), unowned_.front().end());
  }
  enqueue(worker, std::move(tile));
}

void Scheduler::steal(std::size_t worker) {
  std::vector<Entry> taken;
  update(by_queue_.rbegin()->second, [&](WorkerQueue& victim) {
    const auto middle = victim.queue.begin() + (std::ssize(victim.queue) / 2);
    taken.assign(middle, victim.queue.end());
    victim.queue.erase(middle, victim.queue.end());
  });
  enqueue(worker, std::move(taken));
}

Scheduler::Assign Scheduler::assign(std::size_t worker) {
  if (workers_[worker].queue.empty()) unowned_.empty() ? steal(worker) : take_tile(worker);
  Assign result{worker, {}};
  update(worker, [&](WorkerQueue& state) {
    for (; result.ids.size() < state.wanted && !state.queue.empty(); state.queue.pop_front()) {
      result.ids.push_back(state.queue.front().id);
      state.held.emplace(state.queue.front().id, state.queue.front());
    }
    state.wanted = 0;
    state.may_have_unstarted = true;
  });
  undealt_ -= result.ids.size();
  return result;
}

Scheduler::Recall Scheduler::recall(std::size_t worker, std::size_t count) {
  update(worker, [](WorkerQueue& state) { state.recall_pending = true; });
  ++pending_recalls_;
  return {worker, count};
}

std::vector<Scheduler::Action> Scheduler::actions() {
  std::vector<Action> result;
  while (undealt_ > 0 && !waiting_.empty()) {
    // Idle workers are served first, so that recalled trials do not go back where they came from.
    const auto next =
        idle_ == 0 ? waiting_.begin() : std::ranges::find_if(waiting_, [&](std::size_t w) {
          return workers_[w].held.empty();
        });
    const std::size_t worker = *next;
    waiting_.erase(next);
    result.emplace_back(assign(worker));
  }
  while (!by_held_.empty()) {
    const auto [held, worker] = *by_held_.rbegin();
    if (!draining_ && (held < 2 || idle_ <= pending_recalls_)) break;
    result.emplace_back(recall(worker, draining_ ? held : held / 2));
  }
  return result;
}

}  // namespace ksweep::orchestrator
