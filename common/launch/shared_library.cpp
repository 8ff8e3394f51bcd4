#include "common/launch/shared_library.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include "common/support/error.hpp"

namespace ksweep {

SharedLibrary::SharedLibrary(const std::string& code) : file_(memfd_create("kernel", MFD_CLOEXEC)) {
  const Path path = fmt::format("/proc/self/fd/{}", file_.get());
  write_all(file_, code, path);
  // A library that could not be unloaded keeps its path, and would be handed back for this one.
  std::string unused = path;
  while (void* old = dlopen(unused.c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
    dlclose(old);
    unused.insert(0, "/.");
  }
  handle_ = dlopen(unused.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ == nullptr) fail("error: {}", dlerror());
}

SharedLibrary::~SharedLibrary() { dlclose(handle_); }

void* SharedLibrary::symbol(const std::string& name) const {
  void* address = dlsym(handle_, name.c_str());
  if (address == nullptr) fail("the binary has no symbol {}", name);
  return address;
}

}  // namespace ksweep
