#include "orchestrator/schedule/scheduler.hpp"

#include <algorithm>

namespace ksweep::orchestrator {
namespace {

constexpr std::size_t kSmallestTile = 32;
constexpr std::size_t kTilePerCompiler = 4;

}  // namespace

Scheduler::Scheduler(const std::vector<std::size_t>& compilers) {
  for (const std::size_t count : compilers)
    seats_.push_back({std::max(kSmallestTile, kTilePerCompiler * count)});
}

template <class Change>
void Scheduler::update(std::size_t worker, Change change) {
  WorkerQueue& seat = seats_[worker];
  const auto is_idle = [&] { return seat.wanted > 0 && seat.held.empty() ? 1U : 0U; };
  by_queue_.erase({seat.queue.size(), worker});
  by_held_.erase({seat.held.size(), worker});
  idle_ -= is_idle();
  dealt_ -= seat.held.size();
  change(seat);
  dealt_ += seat.held.size();
  idle_ += is_idle();
  if (!seat.queue.empty()) by_queue_.emplace(seat.queue.size(), worker);
  if (seat.can_give && !seat.asked_back && !seat.held.empty())
    by_held_.emplace(seat.held.size(), worker);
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
    const auto [group, fresh] = group_of.try_emplace(item.binary, groups.size());
    if (fresh) groups.emplace_back();
    groups[group->second].push_back(entry);
  }
  // Binaries that serve the same problems become neighbours, and so share a tile.
  std::ranges::stable_sort(groups, {}, [](const auto& group) { return group.front().order; });
  std::ranges::move(groups, std::back_inserter(groups_));
  for (auto& [worker, entries] : owned) enqueue(worker, std::move(entries));
  undealt_ += items.size();
}

void Scheduler::enqueue(std::size_t worker, std::vector<Entry> entries) {
  std::ranges::stable_sort(entries, {}, &Entry::order);
  update(worker, [&](WorkerQueue& seat) {
    seat.queue.insert(seat.queue.end(), entries.begin(), entries.end());
  });
}

void Scheduler::request(std::size_t worker, std::size_t trials) {
  if (seats_[worker].wanted == 0) waiting_.push_back(worker);
  update(worker, [&](WorkerQueue& seat) { seat.wanted = std::max<std::size_t>(trials, 1); });
}

void Scheduler::finished(std::size_t worker, TrialId id) {
  update(worker, [&](WorkerQueue& seat) { seat.held.erase(id); });
}

void Scheduler::returned(std::size_t worker, const std::vector<TrialId>& ids) {
  std::vector<Entry> entries;
  update(worker, [&](WorkerQueue& seat) {
    seat.asked_back = false;
    seat.can_give = !ids.empty();
    for (const TrialId id : ids) {
      if (const auto held = seat.held.extract(id)) entries.push_back(held.mapped());
    }
  });
  --asked_back_;
  if (draining_ || entries.empty()) return;
  undealt_ += entries.size();
  groups_.push_back(std::move(entries));
}

void Scheduler::dismiss(std::size_t worker) {
  std::vector<Entry> entries;
  update(worker, [&](WorkerQueue& seat) {
    if (seat.asked_back) --asked_back_;
    if (!draining_) {
      for (const auto& [id, entry] : seat.held) entries.push_back(entry);
      undealt_ += entries.size();
      entries.insert(entries.end(), seat.queue.begin(), seat.queue.end());
    }
    seat = {seat.tile_size};
  });
  std::erase(waiting_, worker);
  std::erase_if(owners_, [&](const auto& owner) { return owner.second == worker; });
  if (!entries.empty()) groups_.push_front(std::move(entries));
}

void Scheduler::drain() {
  draining_ = true;
  groups_.clear();
  while (!by_queue_.empty())
    update(by_queue_.begin()->second, [](WorkerQueue& seat) { seat.queue.clear(); });
  undealt_ = 0;
}

void Scheduler::take_tile(std::size_t worker) {
  const std::size_t share = (groups_.size() + seats_.size() - 1) / seats_.size();
  std::vector<Entry> tile;
  for (std::size_t i = std::min(seats_[worker].tile_size, share); i > 0; --i, groups_.pop_front()) {
    owners_.try_emplace(groups_.front().front().binary, worker);
    tile.insert(tile.end(), groups_.front().begin(), groups_.front().end());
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

Scheduler::Deal Scheduler::deal(std::size_t worker) {
  if (seats_[worker].queue.empty()) groups_.empty() ? steal(worker) : take_tile(worker);
  Deal result{worker, {}};
  update(worker, [&](WorkerQueue& seat) {
    for (; result.ids.size() < seat.wanted && !seat.queue.empty(); seat.queue.pop_front()) {
      result.ids.push_back(seat.queue.front().id);
      seat.held.emplace(seat.queue.front().id, seat.queue.front());
    }
    seat.wanted = 0;
    seat.can_give = true;
  });
  undealt_ -= result.ids.size();
  return result;
}

Scheduler::TakeBack Scheduler::take_back(std::size_t worker, std::size_t count) {
  update(worker, [](WorkerQueue& seat) { seat.asked_back = true; });
  ++asked_back_;
  return {worker, count};
}

std::vector<Scheduler::Action> Scheduler::actions() {
  std::vector<Action> result;
  while (undealt_ > 0 && !waiting_.empty()) {
    // What was taken back is for the idle, not for the worker that it came from.
    const auto next =
        idle_ == 0
            ? waiting_.begin()
            : std::ranges::find_if(waiting_, [&](std::size_t w) { return seats_[w].held.empty(); });
    const std::size_t worker = *next;
    waiting_.erase(next);
    result.emplace_back(deal(worker));
  }
  while (!by_held_.empty()) {
    const auto [held, worker] = *by_held_.rbegin();
    if (!draining_ && (held < 2 || idle_ <= asked_back_)) break;
    result.emplace_back(take_back(worker, draining_ ? held : held / 2));
  }
  return result;
}

}  // namespace ksweep::orchestrator
