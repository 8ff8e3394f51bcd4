// The host has one device, and runs each call at once. A BLAS library for the CPU can still pose as
// one with devices and captures, by defining the two functions that are looked up here.

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>

#include "runtime/interposer/core/device.hpp"

namespace ksweep::interposer::device {
namespace {

constexpr std::size_t kAlignment = 256;

template <class Function>
Function* defined(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

}  // namespace

std::optional<std::uint64_t> current_context() {
  static auto* const context = defined<std::uint64_t()>("ksweep_host_context");
  return context == nullptr ? 0 : context();
}

bool is_capturing(Stream stream) {
  static auto* const capturing = defined<bool(Stream)>("ksweep_host_is_capturing");
  return capturing != nullptr && capturing(stream);
}

OutsideCaptures::OutsideCaptures() = default;
OutsideCaptures::~OutsideCaptures() = default;
WorkspacePool::WorkspacePool() = default;

// NOLINTBEGIN(readability-convert-member-functions-to-static): a GPU's pool has state.
void* WorkspacePool::take(std::size_t bytes, Stream /*stream*/) {
  return std::aligned_alloc(kAlignment, (bytes + kAlignment - 1) / kAlignment * kAlignment);
}

void WorkspacePool::give_back(void* memory, Stream /*stream*/) { std::free(memory); }
// NOLINTEND(readability-convert-member-functions-to-static)

void download(void* host, const void* from, std::size_t bytes, Stream /*stream*/) {
  std::memcpy(host, from, bytes);
}

void upload(void* to, const void* host, std::size_t bytes, Stream /*stream*/) {
  std::memcpy(to, host, bytes);
}

}  // namespace ksweep::interposer::device
