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
  Memory(Device& device, std::size_t bytes) : data_(device.allocate(bytes), {&device, bytes}) {
    if (!data_) throw OutOfDeviceMemory();
  }

  /// Makes it at least this large; what it held is lost.
  void reserve(Device& device, std::size_t wanted) {
    if (wanted <= bytes()) return;
    data_.reset();
    *this = Memory(device, wanted);
  }

  [[nodiscard]] char* data() const { return data_.get(); }
  [[nodiscard]] std::size_t bytes() const { return data_ ? data_.get_deleter().bytes : 0; }

 private:
  struct Release {
    Device* device;
    std::size_t bytes;
    void operator()(char* memory) const { device->release(memory, bytes); }
  };
  std::unique_ptr<char, Release> data_;
};

}  // namespace ksweep::worker
