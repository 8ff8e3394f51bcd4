#pragma once

// What each back end's build of the core defines. All of it is for the calling thread's device.

#include <cstdint>
#include <memory>
#include <optional>

#include "common/launch/kernel.hpp"

namespace ksweep::interposer::device {

/// Differs for each device, and changes when one is reset. Nothing if the thread has none yet.
std::optional<std::uint64_t> current_context();

/// Whether work on the stream is captured into a graph, and not run.
bool is_capturing(Stream stream);

/// While this lives, the thread's loads and allocations do not spoil another thread's capture.
class OutsideCaptures {
 public:
  OutsideCaptures();
  OutsideCaptures(const OutsideCaptures&) = delete;
  OutsideCaptures& operator=(const OutsideCaptures&) = delete;
  ~OutsideCaptures();  // NOLINT(performance-trivially-destructible): only the host's is.

 private:
  [[maybe_unused]] int mode_ = 0;
};

/// Memory that is taken and given back in the order of a stream, so that no call has to wait and
/// calls on different streams share none. It is kept for later calls.
class WorkspacePool {
 public:
  WorkspacePool();

  /// Null if there is no room.
  void* take(std::size_t bytes, Stream stream);
  void give_back(void* memory, Stream stream);

 private:
  [[maybe_unused]] void* pool_ = nullptr;
};

/// These wait for the stream.
void download(void* host, const void* from, std::size_t bytes, Stream stream);
void upload(void* to, const void* host, std::size_t bytes, Stream stream);

}  // namespace ksweep::interposer::device
