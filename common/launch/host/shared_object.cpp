#include "common/launch/host/shared_object.hpp"

#include <dlfcn.h>
#include <link.h>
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

std::span<char> SharedObject::variable(const std::string& name) const {
  void* const address = dlsym(handle_, name.c_str());
  Dl_info found{};
  Dl_info own{};
  void* entry = nullptr;
  // The search also covers the libraries that this one needs.
  if (address == nullptr || dladdr1(address, &found, &entry, RTLD_DL_SYMENT) == 0 ||
      dladdr(&context(), &own) == 0 || found.dli_fbase != own.dli_fbase)
    return {};
  return {static_cast<char*>(address), static_cast<const ElfW(Sym)*>(entry)->st_size};
}

void* SharedObject::symbol(const std::string& name) const {
  void* address = dlsym(handle_, name.c_str());
  if (address == nullptr) fail("the binary has no symbol {}", name);
  return address;
}

}  // namespace ksweep::host
