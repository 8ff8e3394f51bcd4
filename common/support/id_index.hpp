#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace ksweep {

/// Numbers trial ids in the order of their arrival. It is one flat array: with a million ids, the
/// cache misses of a table of nodes were a fifth of the time of a resume.
class IdIndex {
 public:
  /// The id's number, and whether it is new.
  std::pair<std::size_t, bool> insert(std::uint64_t id) {
    if (4 * size_ >= 3 * slots_.size()) {
      for (const Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
        if (old.number != kFree) slots_[place(old.id)] = old;
      }
    }
    Slot& slot = slots_[place(id)];
    const bool fresh = slot.number == kFree;
    if (fresh) slot = {id, size_++};
    return {slot.number, fresh};
  }

  [[nodiscard]] std::optional<std::size_t> find(std::uint64_t id) const {
    const Slot& slot = slots_[place(id)];
    return slot.number == kFree ? std::nullopt : std::optional(slot.number);
  }

 private:
  static constexpr std::size_t kFree = SIZE_MAX;
  struct Slot {
    std::uint64_t id = 0;
    std::size_t number = kFree;
  };

  /// Ids are hashes, so their low bits serve as they are.
  [[nodiscard]] std::size_t place(std::uint64_t id) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = id & mask;
    while (slots_[at].number != kFree && slots_[at].id != id) at = (at + 1) & mask;
    return at;
  }

  std::vector<Slot> slots_{8};
  std::size_t size_ = 0;
};

}  // namespace ksweep
