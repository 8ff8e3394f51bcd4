#include "blas/library_file.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <span>

#include <fmt/ranges.h>

#include "common/launch/kernel.hpp"

namespace ksweep::blas {
namespace {

constexpr std::size_t kShownIdBytes = 6;

const link_map& link_map_of(void* handle) {
  const link_map* loaded = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&loaded));
  return *loaded;
}

/// Empty if this segment of notes has no build id.
std::span<const unsigned char> build_id_in(std::span<const unsigned char> notes,
                                           std::size_t alignment) {
  const auto padded = [&](std::size_t bytes) {
    return (bytes + alignment - 1) / alignment * alignment;
  };
  for (ElfW(Nhdr) note{}; notes.size() >= sizeof note;) {
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t start = padded(sizeof note + note.n_namesz);
    if (start + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU)
      return notes.subspan(start, note.n_descsz);
    notes = notes.subspan(std::min(padded(start + note.n_descsz), notes.size()));
  }
  return {};
}

}  // namespace

LibraryFile::LibraryFile(const std::string& name) : handle_(dlopen(name.c_str(), RTLD_LAZY)) {
  if (handle_ == nullptr) throw UnsupportedLaunch(dlerror());
}

Path LibraryFile::path() const { return std::filesystem::absolute(link_map_of(handle_).l_name); }

std::string LibraryFile::build() const {
  struct Search {
    ElfW(Addr) base;
    std::span<const unsigned char> id;
  } search{link_map_of(handle_).l_addr, {}};
  const auto visit = [](dl_phdr_info* file, std::size_t, void* data) {
    auto& [base, id] = *static_cast<Search*>(data);
    if (file->dlpi_addr != base) return 0;
    for (const ElfW(Phdr) & segment : std::span(file->dlpi_phdr, file->dlpi_phnum)) {
      if (segment.p_type != PT_NOTE || !id.empty()) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
      const auto* const notes = reinterpret_cast<const unsigned char*>(base + segment.p_vaddr);
      id = build_id_in({notes, segment.p_memsz}, std::max<std::size_t>(segment.p_align, 4));
    }
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  if (search.id.empty()) return std::to_string(std::filesystem::file_size(path()));
  return fmt::format("{:02x}",
                     fmt::join(search.id.first(std::min(search.id.size(), kShownIdBytes)), ""));
}

void* LibraryFile::symbol(const char* name) const {
  void* const address = dlsym(handle_, name);
  if (address == nullptr) throw UnsupportedLaunch(dlerror());
  return address;
}

}  // namespace ksweep::blas
