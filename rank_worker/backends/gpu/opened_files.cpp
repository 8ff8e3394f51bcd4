// NVRTC cannot list the headers that it reads. It runs in this process, as hiprtc does, so the
// program defines the C library's functions that they open files with, and passes each call on.

#include <dlfcn.h>
#include <fcntl.h>

#include <cstdio>
#include <mutex>

#include "rank_worker/backends/gpu/vendor.hpp"

namespace ksweep::worker {
namespace {

// These need no constructor to run, since a library's may open a file before any of ours has.
constinit std::mutex paths_mutex;
constinit std::set<std::string>* opened_paths = nullptr;

void send_paths_to(std::set<std::string>* paths) {
  const std::scoped_lock lock(paths_mutex);
  opened_paths = paths;
}

void note(const char* path) {
  const std::scoped_lock lock(paths_mutex);
  if (opened_paths != nullptr) opened_paths->insert(path);
}

template <class Function>
Function* next_definition(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

int pass_open(const char* name, const char* path, int flags, mode_t mode) {
  const int descriptor = next_definition<int(const char*, int, ...)>(name)(path, flags, mode);
  if (descriptor >= 0 && (flags & O_ACCMODE) == O_RDONLY) note(path);
  return descriptor;
}

std::FILE* pass_fopen(const char* name, const char* path, const char* mode) {
  std::FILE* file = next_definition<std::FILE*(const char*, const char*)>(name)(path, mode);
  if (file != nullptr && *mode == 'r') note(path);
  return file;
}

}  // namespace

// The C library's headers may define these names as inline checks, so only the symbols have them.
// `open` looks at its mode only if the flags say that the caller gave one.
// NOLINTBEGIN(misc-use-internal-linkage): the compilers' libraries call them.
int watched_open(const char* path, int flags, mode_t mode) __asm__("open");
int watched_open64(const char* path, int flags, mode_t mode) __asm__("open64");
std::FILE* watched_fopen(const char* path, const char* mode) __asm__("fopen");
std::FILE* watched_fopen64(const char* path, const char* mode) __asm__("fopen64");
// NOLINTEND(misc-use-internal-linkage)

int watched_open(const char* path, int flags, mode_t mode) {
  return pass_open("open", path, flags, mode);
}
int watched_open64(const char* path, int flags, mode_t mode) {
  return pass_open("open64", path, flags, mode);
}
std::FILE* watched_fopen(const char* path, const char* mode) {
  return pass_fopen("fopen", path, mode);
}
std::FILE* watched_fopen64(const char* path, const char* mode) {
  return pass_fopen("fopen64", path, mode);
}

std::set<std::string> files_opened_by(const std::function<void()>& action) {
  std::set<std::string> paths;
  send_paths_to(&paths);
  try {
    action();
  } catch (...) {
    send_paths_to(nullptr);
    throw;
  }
  send_paths_to(nullptr);
  return paths;
}

}  // namespace ksweep::worker
