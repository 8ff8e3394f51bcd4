#include "common/launch/host/shared_object.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>

// The ELF ABI's way to a module's thread-local storage, which it allocates on first use.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" void* __tls_get_addr(void* module_and_offset);

namespace ksweep::host {

SharedObject::SharedObject(const std::string& code) : library_(code) {
  dlinfo(library_.handle(), RTLD_DI_TLS_MODID, &tls_module_);
  const auto find_size = [](dl_phdr_info* object, std::size_t /*size*/, void* self) {
    auto& own = *static_cast<SharedObject*>(self);
    if (object->dlpi_tls_modid != own.tls_module_) return 0;
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (segment.p_type == PT_TLS) own.tls_bytes_ = segment.p_memsz;
    }
    return 1;
  };
  dl_iterate_phdr(find_size, this);
}

std::span<char> SharedObject::static_shared_memory() const {
  if (tls_bytes_ == 0) return {};
  std::array<std::size_t, 2> module_and_offset{tls_module_, 0};
  return {static_cast<char*>(__tls_get_addr(module_and_offset.data())), tls_bytes_};
}

std::span<char> SharedObject::variable(const std::string& name) const {
  void* const address = dlsym(library_.handle(), name.c_str());
  Dl_info found{};
  Dl_info own{};
  void* entry = nullptr;
  // The search also covers the libraries that this one needs.
  if (address == nullptr || dladdr1(address, &found, &entry, RTLD_DL_SYMENT) == 0 ||
      dladdr(&context(), &own) == 0 || found.dli_fbase != own.dli_fbase)
    return {};
  return {static_cast<char*>(address), static_cast<const ElfW(Sym)*>(entry)->st_size};
}

}  // namespace ksweep::host
