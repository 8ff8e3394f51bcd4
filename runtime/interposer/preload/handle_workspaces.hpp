#pragma once

#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstddef>

namespace ksweep::interposer {

/// The workspace that the application has given to each handle. A library does not tell it, but it
/// decides which algorithms the library may run. A served call may use it just as the library does.
class HandleWorkspaces {
 public:
  struct Workspace {
    const void* handle = nullptr;
    void* stream = nullptr;  ///< The handle's stream at the time.
    void* memory = nullptr;
    std::size_t bytes = 0;
  };

  /// A handle that finds no room is treated as one without a workspace.
  void set(const Workspace& workspace) {
    const Lock lock(mutex_);
    Workspace* slot = find(workspace.handle);
    if (slot == nullptr && count_ < all_.size()) slot = &all_[count_++];
    if (slot != nullptr) *slot = workspace;
  }

  void forget(const void* handle) {
    const Lock lock(mutex_);
    if (Workspace* slot = find(handle)) *slot = all_[--count_];
  }

  Workspace of(const void* handle, const void* stream) {
    const Lock lock(mutex_);
    const Workspace* slot = find(handle);
    return slot != nullptr && slot->stream == stream ? *slot : Workspace{};
  }

 private:
  class Lock {
   public:
    explicit Lock(pthread_mutex_t& mutex) : mutex_(&mutex) { pthread_mutex_lock(mutex_); }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() { pthread_mutex_unlock(mutex_); }

   private:
    pthread_mutex_t* mutex_;
  };

  Workspace* find(const void* handle) {
    Workspace* const end = all_.data() + count_;
    Workspace* const found = std::ranges::find(all_.data(), end, handle, &Workspace::handle);
    return found == end ? nullptr : found;
  }

  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  std::array<Workspace, 256> all_{};
  std::size_t count_ = 0;
};

}  // namespace ksweep::interposer
