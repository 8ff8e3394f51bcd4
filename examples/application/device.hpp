#pragma once

// The application's own memory and stream, on whichever back end it was built for.

#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
#define GPU(name) cuda##name
#elif defined(WITH_HIP)
#include <hip/hip_runtime_api.h>
#define GPU(name) hip##name
#endif

using Handle = std::shared_ptr<void>;

#ifdef GPU
inline void check(GPU(Error_t) error) {
  if (error != GPU(Success)) throw std::runtime_error(GPU(GetErrorString)(error));
}

inline Handle make_stream() {
  GPU(Stream_t) stream = nullptr;
  check(GPU(StreamCreate)(&stream));
  return {stream, GPU(StreamDestroy)};
}

inline Handle allocate(std::size_t bytes) {
  void* memory = nullptr;
  check(GPU(Malloc)(&memory, bytes));
  return {memory, [](void* old) { static_cast<void>(GPU(Free)(old)); }};
}

/// Waits for the stream.
inline void copy(void* to, const void* from, std::size_t bytes, const Handle& stream) {
  auto* const queue = static_cast<GPU(Stream_t)>(stream.get());
  check(GPU(MemcpyAsync)(to, from, bytes, GPU(MemcpyDefault), queue));
  check(GPU(StreamSynchronize)(queue));
}
#else
inline Handle make_stream() { return nullptr; }

inline Handle allocate(std::size_t bytes) {
  return {::operator new(bytes), [](void* old) { ::operator delete(old); }};
}

inline void copy(void* to, const void* from, std::size_t bytes, const Handle& /*stream*/) {
  std::memcpy(to, from, bytes);
}
#endif
