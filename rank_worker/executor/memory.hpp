#pragma once

#include <exception>
#include <utility>

#include "rank_worker/executor/device.hpp"

namespace ksweep::worker {

struct OutOfDeviceMemory : std::exception {
  [[nodiscard]] const char* what() const noexcept override { return "the device is out of memory"; }
};

/// Owns device memory.
class Memory {
 public:
  Memory() = default;
  Memory(Device& device, std::size_t bytes)
      : device_(&device), data_(device.allocate(bytes)), bytes_(bytes) {
    if (data_ == nullptr) throw OutOfDeviceMemory();
  }
  Memory(Memory&& other) noexcept { *this = std::move(other); }
  Memory& operator=(Memory&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Memory() {
    if (data_ != nullptr) device_->release(data_, bytes_);
  }

  /// Makes it at least this large; what it held is lost.
  void reserve(Device& device, std::size_t bytes) {
    if (bytes <= bytes_) return;
    *this = Memory();
    *this = Memory(device, bytes);
  }

  [[nodiscard]] char* data() const { return data_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  Device* device_ = nullptr;
  char* data_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace ksweep::worker
