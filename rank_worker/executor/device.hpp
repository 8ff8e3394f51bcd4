#pragma once

// What a back end provides to run kernels. Everything goes to the current stream, in order.

#include <exception>
#include <memory>
#include <string>

#include "common/launch/kernel.hpp"
#include "common/protocol/child_messages.hpp"

namespace ksweep::worker {

/// A flag in host memory that a running kernel can see change.
struct SharedFlag {
  volatile int* host = nullptr;
  void* device = nullptr;
};

/// A call that fails throws an Error, after which this process cannot use the device again.
class Device {
 public:
  virtual ~Device() = default;

  /// Whether kernels run on one thread of the host, and use its memory.
  [[nodiscard]] virtual bool is_cpu() const { return false; }

  /// Gives memory that is aligned to 256 bytes, or null if there is no room.
  virtual char* allocate(std::size_t bytes) = 0;
  virtual void release(char* memory, std::size_t bytes) = 0;
  virtual void zero(void* memory, std::size_t bytes) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  /// `upload` and `download` wait for all queued work.
  virtual void upload(void* to, const void* host, std::size_t bytes) = 0;
  virtual void download(void* host, const void* from, std::size_t bytes) = 0;
  virtual void synchronize() = 0;
  virtual Stream stream() { return nullptr; }
  /// Waits for all that is queued, and goes on in another stream, if there are several.
  virtual void change_stream() { synchronize(); }

  /// For code that keeps state for each stream, and may use streams of its own. From now on the
  /// stream never changes, and `synchronize` waits for the whole device.
  virtual void keep_stream() {}

  virtual std::unique_ptr<Module> load(const std::string& code) = 0;

  /// Asks that each block of later launches find this word, repeated, in its shared memory. False
  /// if only a kernel can put it there.
  virtual bool preset_shared_memory(std::uint32_t /*word*/) { return false; }

  /// The flag that releases the gate kernel. Its pointers are null if launches run at once.
  virtual SharedFlag gate_flag() = 0;
  /// Queues a time stamp into the event with this number.
  virtual void record_event(std::size_t number) = 0;
  /// The time between two events. The device must be synchronised first.
  virtual float elapsed_us(std::size_t from, std::size_t to) = 0;
};

// Each back end's executor defines these two. `arch` is the user's `--arch`, if any.
DeviceList list_devices(const std::string& arch);
std::unique_ptr<Device> open_device(std::size_t index, const DeviceFacts& facts);

/// No trial could end well, as when the reference raises an exception or a meter is absent.
class UnusableSetup : public Error {
 public:
  using Error::Error;
};

/// The user's code has failed on the host, as with an exception. The device may well be sound.
class FailedLaunch : public Error {
 public:
  using Error::Error;
};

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
