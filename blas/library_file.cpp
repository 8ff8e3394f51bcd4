#include "blas/library_file.hpp"

#include <dlfcn.h>
#include <link.h>

#include "common/launch/kernel.hpp"

namespace ksweep::blas {

LibraryFile::LibraryFile(const std::string& name) : handle_(dlopen(name.c_str(), RTLD_LAZY)) {
  if (handle_ == nullptr) throw UnsupportedLaunch(dlerror());
}

Path LibraryFile::path() const {
  const link_map* loaded = nullptr;
  dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&loaded));
  return std::filesystem::absolute(loaded->l_name);
}

void* LibraryFile::symbol(const char* name) const {
  void* const address = dlsym(handle_, name);
  if (address == nullptr) throw UnsupportedLaunch(dlerror());
  return address;
}

}  // namespace ksweep::blas
