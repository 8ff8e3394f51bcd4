#pragma once

// What the functions that stand in for a vendor's share. Nothing in this folder may need a library
// other than C's, or do anything before the first call.

#include <atomic>

#include "runtime/interposer/call.hpp"

#define KSWEEP_EXPORTED extern "C" __attribute__((visibility("default")))

namespace ksweep::interposer {

/// The definition that the application would have got without the interposer, or null. `version`
/// is that of the symbol; null if the vendor's symbols have none.
void* find_next(const char* name, const char* version);

/// A function of a vendor's library, which is looked up at its first use.
template <class Function>
class Next {
 public:
  constexpr Next(const char* name, const char* version) : name_(name), version_(version) {}

  Function* get() {
    void* address = address_.load(std::memory_order_acquire);
    if (address == nullptr) address_.store(address = find_next(name_, version_));
    return reinterpret_cast<Function*>(address);
  }

  /// Every vendor's status 1 says that its library is not initialised.
  template <class... Arguments>
  auto operator()(Arguments... arguments) {
    Function* const function = get();
    using Status = decltype(function(arguments...));
    return function == nullptr ? static_cast<Status>(1) : function(arguments...);
  }

 private:
  const char *name_, *version_;
  std::atomic<void*> address_ = nullptr;
};

enum class Backend : unsigned char { cuda, hip };

/// Lives for the length of a call. A library that hands the call on to another is then left alone.
class Entry {
 public:
  explicit Entry(Backend backend);
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry();

  /// Null if the call must go straight to the vendor.
  [[nodiscard]] Core* core() const { return core_; }

 private:
  Core* core_;
};

/// Whether f32 products that ask for TF32 may use it. NVIDIA's libraries have a switch for that.
bool allows_tf32();

}  // namespace ksweep::interposer
