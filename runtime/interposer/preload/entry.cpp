#include "runtime/interposer/preload/entry.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace ksweep::interposer {
namespace {

/// How many calls of vendors' functions this thread is inside.
[[gnu::tls_model("initial-exec")]] thread_local int depth = 0;

using FileName = std::array<char, PATH_MAX>;

Dl_info file_of(const void* address) {
  Dl_info found{};
  dladdr(address, &found);
  return found;
}

Dl_info own_file() { return file_of(reinterpret_cast<const void*>(&file_of)); }

void* look_up(void* handle, const char* name, const char* version) {
  void* const address = version == nullptr ? dlsym(handle, name) : dlvsym(handle, name, version);
  return address == nullptr || file_of(address).dli_fbase == own_file().dli_fbase ? nullptr
                                                                                  : address;
}

/// Copies the name of the loaded file at this position; false past the last. The list is locked
/// while it is walked, so a file cannot be opened from inside the walk.
bool loaded_file(int position, FileName& name) {
  struct Walk {
    int left;
    FileName* name;
  } walk{position, &name};
  const auto visit = [](dl_phdr_info* file, std::size_t, void* data) {
    auto* const own = static_cast<Walk*>(data);
    if (own->left-- > 0) return 0;
    std::snprintf(own->name->data(), own->name->size(), "%s", file->dlpi_name);
    return 1;
  };
  return dl_iterate_phdr(visit, &walk) != 0;
}

bool is_set(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr && *value != '\0';
}

Core* load_core(Backend backend) {
  const bool serves = is_set(kLibraryVariable);
  if (!serves && !is_set(kCallsVariable)) return nullptr;
  // Counting calls needs no GPU.
  const bool on_host = !serves || is_set(kOnHostVariable);
  const char* const own = own_file().dli_fname;
  const char* const slash = std::strrchr(own, '/');
  FileName path{};
  std::snprintf(path.data(), path.size(), "%.*slibksweep_interposer_%s.so",
                slash == nullptr ? 0 : static_cast<int>(slash + 1 - own), own,
                on_host                    ? "host"
                : backend == Backend::cuda ? "cuda"
                                           : "hip");
  void* const library = dlopen(path.data(), RTLD_NOW | RTLD_LOCAL);
  void* const open = library == nullptr ? nullptr : dlsym(library, kOpenCore);
  if (open != nullptr) return reinterpret_cast<OpenCore*>(open)();
  std::fprintf(stderr, "ksweep: no call is served or recorded: %s\n", dlerror());
  return nullptr;
}

/// Threads that race to load a core get the same one, so no lock is needed.
Core* core_of(Backend backend) {
  struct Slot {
    std::atomic<bool> tried = false;
    std::atomic<Core*> core = nullptr;
  };
  static constinit std::array<Slot, 2> slots;
  Slot& slot = slots[static_cast<std::size_t>(backend)];
  if (!slot.tried.load(std::memory_order_acquire)) {
    const int before = errno;
    slot.core = load_core(backend);
    slot.tried = true;
    errno = before;
  }
  return slot.core.load(std::memory_order_acquire);
}

}  // namespace

// A library that Python has loaded for one of its modules is not among those that RTLD_NEXT sees.
void* find_next(const char* name, const char* version) {
  void* address = look_up(RTLD_NEXT, name, version);
  FileName file{};
  for (int position = 0; address == nullptr && loaded_file(position, file); ++position) {
    void* const handle = dlopen(file.data(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    address = look_up(handle, name, version);
    dlclose(handle);
  }
  // The address is kept, so its file must stay.
  if (address != nullptr) dlopen(file_of(address).dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  dlerror();
  return address;
}

Entry::Entry(Backend backend) : core_(depth++ == 0 ? core_of(backend) : nullptr) {}
Entry::~Entry() { --depth; }

bool allows_tf32() {
  static constinit std::atomic<int> allowed = -1;
  if (allowed < 0) {
    const char* const value = std::getenv("NVIDIA_TF32_OVERRIDE");
    allowed = value == nullptr || std::strcmp(value, "0") != 0 ? 1 : 0;
  }
  return allowed != 0;
}

}  // namespace ksweep::interposer
