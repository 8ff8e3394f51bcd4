#include <dlfcn.h>
#include <elf.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "common/support/error.hpp"
#include "rank_worker/backends/gpu/vendor.hpp"

namespace ksweep::worker::vendor {
namespace {

constexpr std::uint32_t kMetadataNote = 32;  // NT_AMDGPU_METADATA
constexpr std::int64_t kRegisterBytes = 4;

constexpr std::string_view kPrelude = R"(
#ifndef INFINITY
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#endif
)";

template <class T>
T read_at(std::string_view bytes, std::size_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T))
    fail("the code object is cut short");
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

/// The MessagePack document in the code object's note.
nlohmann::json metadata_of(std::string_view code) {
  const auto header = read_at<Elf64_Ehdr>(code, 0);
  const auto padded = [](std::size_t size) { return (size + 3) / 4 * 4; };
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    const auto section = read_at<Elf64_Shdr>(code, header.e_shoff + (i * header.e_shentsize));
    if (section.sh_type != SHT_NOTE) continue;
    for (std::size_t at = section.sh_offset; at < section.sh_offset + section.sh_size;) {
      const auto note = read_at<Elf64_Nhdr>(code, at);
      at += sizeof note + padded(note.n_namesz);
      if (note.n_type == kMetadataNote)
        return nlohmann::json::from_msgpack(code.substr(at, note.n_descsz));
      at += padded(note.n_descsz);
    }
  }
  fail("the code object has no metadata");
}

}  // namespace

std::string_view prelude() { return kPrelude; }

// hiprtc has the runtime's and fp16's declarations built in, and 5.2 fails on a second copy.
std::vector<NamedText> headers() { return {{"hip/hip_runtime.h", "\n"}, {"hip/hip_fp16.h", "\n"}}; }

std::vector<std::string> options(const std::string& arch) {
  return {"--offload-arch=" + arch, "-std=c++20", "-O3"};
}

bool follows_cpath() { return true; }

std::vector<Path> libraries() {
  // hiprtc loads comgr, which holds the compiler, only for its first build.
  for (const char* name : {"libamd_comgr.so.3", "libamd_comgr.so.2"}) {
    if (dlopen(name, RTLD_LAZY | RTLD_GLOBAL) != nullptr) break;
  }
  return {library_of("hiprtcVersion"), library_of("amd_comgr_get_version")};
}

std::vector<KernelInfo> kernels(hiprtcProgram /*program*/, const std::string& code,
                                const std::string& /*log*/) {
  std::vector<KernelInfo> found;
  for (const auto& entry : metadata_of(code).value("amdhsa.kernels", nlohmann::json::array())) {
    KernelInfo& kernel = found.emplace_back();
    kernel.symbol = entry.at(".name").get<std::string>();
    const auto number = [&](const char* key) { return entry.value(key, std::int64_t{0}); };
    kernel.resources = {
        number(".vgpr_count"),
        kRegisterBytes * (number(".vgpr_spill_count") + number(".sgpr_spill_count")),
        number(".group_segment_fixed_size")};
    for (const auto& argument : entry.value(".args", nlohmann::json::array())) {
      if (argument.at(".value_kind").get<std::string>().starts_with("hidden_")) continue;
      kernel.parameter_bytes.push_back(argument.at(".size").get<std::int64_t>());
    }
  }
  return found;
}

}  // namespace ksweep::worker::vendor
