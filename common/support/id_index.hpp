#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace ksweep {

/// Numbers 64-bit hashes, such as trial ids, in the order of their arrival. It is an
/// open-addressing table of about 16 bytes an id. With a million ids, `std::unordered_map` takes
/// several times the memory, and its cache misses a fifth of the time of a resume.
class IdIndex {
 public:
  /// The id's number, and whether the id is new.
  std::pair<std::size_t, bool> insert(std::uint64_t id) {
    if (4 * ids_.size() >= 3 * slots_.size()) {
      slots_.assign(2 * slots_.size(), kFree);
      std::uint32_t count = 0;
      for (const std::uint64_t old : ids_) slots_[probe(old)] = tag(old) | ++count;
    }
    std::uint32_t& slot = slots_[probe(id)];
    const bool fresh = slot == kFree;
    if (fresh) {
      ids_.push_back(id);
      slot = tag(id) | static_cast<std::uint32_t>(ids_.size());
    }
    return {number(slot), fresh};
  }

  [[nodiscard]] std::optional<std::size_t> find(std::uint64_t id) const {
    const std::uint32_t slot = slots_[probe(id)];
    return slot == kFree ? std::nullopt : std::optional(number(slot));
  }

 private:
  // The bits of a slot under `mask` hold an id's number plus one. The others hold a tag, made of
  // high bits of the id, which spares most probes a look into `ids_`.
  static constexpr std::uint32_t kFree = 0;
  [[nodiscard]] std::uint32_t mask() const { return static_cast<std::uint32_t>(slots_.size() - 1); }
  [[nodiscard]] std::size_t number(std::uint32_t slot) const { return (slot & mask()) - 1; }
  [[nodiscard]] std::uint32_t tag(std::uint64_t id) const {
    return static_cast<std::uint32_t>(id >> 32U) & ~mask();
  }

  /// The position of the id's slot, or of the free slot that it would get.
  [[nodiscard]] std::size_t probe(std::uint64_t id) const {
    for (std::size_t at = id & mask();; at = (at + 1) & mask()) {
      const std::uint32_t slot = slots_[at];
      if (slot == kFree || ((slot & ~mask()) == tag(id) && ids_[number(slot)] == id)) return at;
    }
  }

  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(8, kFree);
  std::vector<std::uint64_t> ids_;
};

}  // namespace ksweep
