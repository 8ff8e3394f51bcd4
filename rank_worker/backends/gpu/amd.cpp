#include <dlfcn.h>
#include <elf.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "common/support/error.hpp"
#include "common/support/parse.hpp"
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

constexpr const char* kTypeTraits =
#include "embedded/amd_type_traits.h.inc"
    ;

template <class T>
T read_at(std::string_view bytes, std::size_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T))
    fail("the code object is cut short");
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

std::vector<Elf64_Shdr> sections_of(std::string_view code) {
  const auto header = read_at<Elf64_Ehdr>(code, 0);
  std::vector<Elf64_Shdr> sections(header.e_shnum);
  for (std::size_t i = 0; i < sections.size(); ++i)
    sections[i] = read_at<Elf64_Shdr>(code, header.e_shoff + (i * header.e_shentsize));
  return sections;
}

template <class T>
std::vector<T> items_of(std::string_view code, const Elf64_Shdr& section) {
  std::vector<T> items(section.sh_size / sizeof(T));
  for (std::size_t i = 0; i < items.size(); ++i)
    items[i] = read_at<T>(code, section.sh_offset + (i * sizeof(T)));
  return items;
}

/// The kernels that `address_variables` point to. The loader fills each in from a relocation, which
/// names the kernel's symbol or gives its address.
std::map<std::size_t, std::string> addressed_kernels(std::string_view code) {
  constexpr std::string_view kVariable = "ksweep_entry_";
  const std::vector<Elf64_Shdr> sections = sections_of(code);
  std::map<std::size_t, std::string> found;
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_RELA) continue;
    const Elf64_Shdr& table = sections.at(section.sh_link);
    const auto symbols = items_of<Elf64_Sym>(code, table);
    const auto name_at = [&](std::uint64_t address) -> std::string {
      const auto symbol = std::ranges::find(symbols, address, &Elf64_Sym::st_value);
      if (symbol == symbols.end()) return {};
      const auto name = code.substr(sections.at(table.sh_link).sh_offset + symbol->st_name);
      return std::string(name.substr(0, name.find('\0')));
    };
    for (const Elf64_Rela& relocation : items_of<Elf64_Rela>(code, section)) {
      const std::string variable = name_at(relocation.r_offset);
      if (!variable.starts_with(kVariable)) continue;
      const auto index = parse_integer(variable.substr(kVariable.size())).value_or(0);
      found[static_cast<std::size_t>(index)] =
          name_at(symbols.at(ELF64_R_SYM(relocation.r_info)).st_value +
                  static_cast<std::uint64_t>(relocation.r_addend));
    }
  }
  return found;
}

/// The MessagePack document in the code object's note.
nlohmann::json metadata_of(std::string_view code) {
  const auto padded = [](std::size_t size) { return (size + 3) / 4 * 4; };
  for (const Elf64_Shdr& section : sections_of(code)) {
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

std::vector<KernelInfo> kernels_in(const std::string& code) {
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

CodeObject describe_code(const std::string& code) {
  return {code, kernels_in(code), addressed_kernels(code)};
}

}  // namespace

std::string_view runtime() { return "hip"; }

std::string_view prelude(bool toolkit) {
  return toolkit ? "#include <hip/hip_runtime.h>\n" : kPrelude;
}

std::vector<NamedText> headers(bool toolkit) {
  if (toolkit) return {};
  // hiprtc has the runtime's and fp16's declarations built in, and 5.2 fails on a second copy.
  return {{"hip/hip_runtime.h", "\n"},
          {"hip/hip_fp16.h", "\n"},
          {"type_traits", kTypeTraits},
          {"limits", "#include <type_traits>\n#include_next <limits>\n"}};
}

std::vector<std::string> options(const std::string& arch) {
  return {"--offload-arch=" + arch, "-std=c++20", "-O3"};
}

bool follows_cpath() { return true; }

bool can_precompile() { return false; }

std::vector<Path> libraries() {
  // hiprtc loads comgr, which holds the compiler, only for its first build.
  for (const char* name : {"libamd_comgr.so.3", "libamd_comgr.so.2"}) {
    if (dlopen(name, RTLD_LAZY | RTLD_GLOBAL) != nullptr) break;
  }
  return {library_of("hiprtcVersion"), library_of("amd_comgr_get_version")};
}

// hiprtc 5.2 cannot give the symbol of a template's instance, so its name expressions are not used.
std::string instantiations(const BuildRequest& request) { return address_variables(request); }

void name_entries(hiprtcProgram /*program*/, const BuildRequest& /*request*/) {}

CodeObject read_program(hiprtcProgram program, const BuildRequest& /*request*/,
                        const std::string& /*log*/) {
  return describe_code(output_of(program, hiprtcGetCodeSize, hiprtcGetCode));
}

std::vector<std::string> toolkit_options(const std::string& arch) { return options(arch); }

std::vector<std::string> shared_object_options() {
  return {"-shared", "-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-Wl,--gc-sections"};
}

std::optional<CodeObject> build_device_code(DriverBuild& build, std::vector<std::string> command,
                                            const Path& source) {
  command.insert(command.end(), {"--cuda-device-only", "--no-gpu-bundle-output", "-c", source, "-o",
                                 build.path("kernel.hsaco")});
  if (!build.run_on_source(command)) return std::nullopt;
  return describe_code(read_file(build.path("kernel.hsaco")));
}

}  // namespace ksweep::worker::vendor
