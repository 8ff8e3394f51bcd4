#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace ksweep::interposer {

/// What the application has told a library about its objects, where the library does not tell it
/// back. It takes no lock: a note is changed only when its object is, and then no other thread may
/// use that. A `Note` must start as all zeros, so that the table takes no room in the file.
template <class Note>
class Notes {
 public:
  /// Null if the object has none.
  Note* of(const void* object) {
    if (object == nullptr) return nullptr;
    for (std::size_t slot = home(object); slot < home(object) + kReach; ++slot) {
      if (objects_[slot].load(std::memory_order_acquire) == object) return &notes_[slot];
    }
    return nullptr;
  }

  /// An object that finds no room has no note.
  void set(const void* object, const Note& note) {
    Note* own = of(object);
    for (std::size_t slot = home(object); own == nullptr && slot < home(object) + kReach; ++slot) {
      const void* none = nullptr;
      if (objects_[slot].compare_exchange_strong(none, object)) own = &notes_[slot];
    }
    if (own != nullptr) *own = note;
  }

  void forget(const void* object) {
    if (const Note* own = of(object))
      objects_[static_cast<std::size_t>(own - notes_.data())].store(nullptr,
                                                                    std::memory_order_release);
  }

 private:
  static constexpr unsigned kBits = 15;
  /// How far from its home a note may lie.
  static constexpr std::size_t kReach = 16;
  static constexpr std::size_t kSlots = (std::size_t{1} << kBits) + kReach;

  static std::size_t home(const void* object) {
    return reinterpret_cast<std::uintptr_t>(object) * 0x9e3779b97f4a7c15U >> (64 - kBits);
  }

  std::array<std::atomic<const void*>, kSlots> objects_{};
  std::array<Note, kSlots> notes_{};
};

}  // namespace ksweep::interposer
