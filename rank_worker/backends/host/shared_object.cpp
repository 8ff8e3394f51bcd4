#include "rank_worker/backends/host/shared_object.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include "common/support/error.hpp"

namespace ksweep::host {

SharedObject::SharedObject(const std::string& code) : file_(memfd_create("kernel", MFD_CLOEXEC)) {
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

SharedObject::~SharedObject() { dlclose(handle_); }

void* SharedObject::symbol(const std::string& name) const {
  void* address = dlsym(handle_, name.c_str());
  if (address == nullptr) fail("the binary has no symbol {}", name);
  return address;
}

}  // namespace ksweep::host
