#pragma once

// Loaded code, as the executor and an application's runtime both use it.

#include <memory>
#include <span>
#include <string>

#include "common/plan/plan.hpp"
#include "common/support/error.hpp"

namespace ksweep {

/// The back end's own stream handle; null on the host.
using Stream = void*;

/// A launch cannot run, as when a vendor's library is absent or lacks the problem. The device is
/// sound, and the trial is `invalid`.
class UnsupportedLaunch : public Error {
 public:
  using Error::Error;
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  /// Throws UnsupportedLaunch if the kernel's resources or the device rule the launch out.
  virtual void check(const Launch& /*launch*/) {}
  /// Writes the TMA descriptor for `map`, over the buffer at `data`, to `argument`.
  virtual void encode(const TensorMap& map, void* data, void* argument) const;
  /// `arguments` points at each argument's bytes.
  virtual void launch(const Launch& launch, std::span<void*> arguments, Stream stream) = 0;
};

class Module {
 public:
  virtual ~Module() = default;
  /// The kernel must not outlive the module.
  virtual std::unique_ptr<Kernel> kernel(const std::string& symbol) = 0;
  /// Copies device memory to the start of a variable of the module, if it has one of that name.
  virtual void set_variable(const std::string& name, const void* from, std::size_t bytes,
                            Stream stream) = 0;
};

/// Where a pointer argument points. `buffers` has each buffer's address, or null for an absent one.
inline void* address_of(const BufferArgument& pointer, std::span<void* const> buffers) {
  return static_cast<char*>(buffers[pointer.buffer]) + pointer.offset_bytes;
}

/// Launches a kernel.
void launch_kernel(Kernel& kernel, const Launch& launch, std::span<void* const> buffers,
                   Stream stream);

/// Throws unless a variable of `size` bytes can take that many.
void require_room(const std::string& variable, std::size_t size, std::size_t bytes);

}  // namespace ksweep
