// The host back end's compiler: the system's C++ compiler, making a shared object. The embedded
// texts are hashed into the toolchain, so a resume sees even a changed comment in one of them.

#include "common/launch/host/shared_object.hpp"
#include "common/manifest/source_text.hpp"
#include "common/process/child.hpp"
#include "common/support/hash.hpp"
#include "common/support/text.hpp"
#include "rank_worker/backends/build_folder.hpp"
#include "rank_worker/backends/compiler.hpp"

namespace ksweep::worker {
namespace {

constexpr std::string_view kContext =
#include "embedded/context.hpp.inc"
    ;
constexpr std::string_view kPrelude =
#include "embedded/prelude.h.inc"
    ;
constexpr std::string_view kAmdMatrix =
#include "embedded/amd_matrix.h.inc"
    ;
constexpr std::string_view kHalf = R"(#pragma once
using __half = _Float16;
using half = __half;
struct __attribute__((aligned(4))) __half2 { __half x, y; };
using half2 = __half2;
inline float __half2float(__half x) { return x; }
inline __half __float2half(float x) { return static_cast<__half>(x); }
inline __half __float2half_rn(float x) { return static_cast<__half>(x); }
)";

/// Strict aliasing is off because kernels pun types freely, as GPU compilers let them.
constexpr std::string_view kFlags =
    "-std=gnu++20 -O2 -w -pipe -shared -fPIC -fvisibility=hidden -fno-strict-aliasing "
    "-fno-math-errno -fno-threadsafe-statics";

std::string compiler() {
  const std::string chosen = environment("KSWEEP_HOST_CXX");
  return chosen.empty() ? "c++" : chosen;
}

/// `extern __shared__ T name[];` has no macro form, so it is rewritten to a pointer into the
/// context. `static __shared__` loses its first word, which the macro would repeat.
std::string with_host_shared_memory(std::string_view source) {
  constexpr std::string_view kShared = "__shared__";
  std::string text = without_comments(source);
  for (std::size_t at = 0; (at = text.find(kShared, at)) != std::string::npos;
       at += kShared.size()) {
    const std::size_t keyword = text.find_last_not_of(" \t", at - 1) - 5;
    if (keyword >= at) continue;
    if (text.compare(keyword, 6, "static") == 0) text.replace(keyword, 6, 6, ' ');
    const std::size_t bracket = text.find('[', at);
    const std::size_t end = text.find(';', at);
    if (text.compare(keyword, 6, "extern") != 0 || bracket > end) continue;
    const std::size_t name_end = text.find_last_not_of(" \t", bracket - 1) + 1;
    const std::size_t name = text.find_last_of(" \t*\n", name_end - 1) + 1;
    const std::size_t inner = text.find(']', bracket) + 1;
    const std::string type = text.substr(at + kShared.size(), name - at - kShared.size());
    text.replace(keyword, end - keyword,
                 fmt::format("{0} (*const {1}){2} = (decltype({1}))ksweep_context.shared", type,
                             text.substr(name, name_end - name), text.substr(inner, end - inner)));
    at = keyword;
  }
  return text;
}

/// The matrix instructions of an AMD architecture, and the macros by which a kernel knows of them.
std::string emulation_of(const std::string& arch) {
  const std::string_view cores = amd_matrix_cores(arch);
  if (cores.empty()) return {};
  const char* family = cores == "rdna3" ? "GFX11" : cores == "rdna4" ? "GFX12" : "GFX9";
  return fmt::format("#define __{}__ 1\n#define __{}__ 1\n{}", split(arch, ':').front(), family,
                     kAmdMatrix);
}

/// A plain name may be absent. Any other entry is exported under its index.
std::string entry_symbol(const BuildRequest& request, std::size_t index) {
  return is_identifier(request.entries[index]) ? request.entries[index] : std::to_string(index);
}

std::string kernel_exports(const BuildRequest& request) {
  std::string text = "#line 1 \"entries\"\n";
  for (std::size_t i = 0; i < request.entries.size(); ++i) {
    const std::string& entry = request.entries[i];
    text += is_identifier(entry) ? fmt::format("KSWEEP_ENTRY({})\n", entry)
                                 : fmt::format(
                                       "KSWEEP_EXPORT const ksweep::host::Entry ksweep_entry_{0} = "
                                       "ksweep::host::entry<&{1}>(&{1});\n",
                                       i, entry);
  }
  return text;
}

Binary binary_of_kernels(std::string code, const BuildRequest& request) try {
  Binary binary{.code = std::move(code)};
  const host::SharedObject object(binary.code);
  for (std::size_t i = 0; i < request.entries.size(); ++i) {
    const std::string symbol = entry_symbol(request, i);
    const host::Entry& entry = object.entry(symbol);
    if (entry.call == nullptr) continue;
    binary.kernels.push_back({request.entries[i],
                              symbol,
                              {entry.parameter_bytes, entry.parameter_bytes + entry.parameters}});
  }
  return binary;
} catch (const Error& error) {
  return failed_build(error.what());
}

std::vector<std::string> write_host_sources(BuildRequest request) {
  for (NamedText& file : request.files) file.text = with_host_shared_memory(file.text);
  const std::vector<NamedText> stand_ins{{"hip/hip_runtime.h", ""},
                                         {"cuda_runtime.h", ""},
                                         {"cuda.h", ""},
                                         {"hip/hip_fp16.h", std::string(kHalf)},
                                         {"cuda_fp16.h", "#include <hip/hip_fp16.h>\n"}};
  return write_sources(request, stand_ins);
}

}  // namespace

std::string toolchain_identity() {
  const CommandResult version = run_command({compiler(), "--version"});
  const CommandResult machine = run_command({compiler(), "-dumpmachine"});
  if (!version.ending.succeeded())
    fail("{} --version {}: {}", compiler(), version.ending.describe(), version.output);
  return fmt::format(
      "{} for {}, prelude {}", split(version.output, '\n').front(), trim(machine.output),
      to_hex(hash_bytes(std::string(kContext).append(kPrelude).append(kHalf).append(kAmdMatrix))));
}

Binary compile(const BuildRequest& request) {
  DriverBuild build(request);
  write_file(build.path("kernel.cpp"),
             fmt::format(
                 "#line 1 \"ksweep\"\n#define KSWEEP_WAVE_SIZE {}\n{}{}{}{}{}\n{}",
                 host_wave_size(request.arch), kContext, kPrelude, emulation_of(request.arch),
                 request.head, with_host_shared_memory(request.source),
                 request.host_functions ? function_exports(request, "") : kernel_exports(request)));
  std::vector<std::string> command = write_host_sources(request);
  command.insert(command.begin(),
                 {compiler(), build.path("kernel.cpp"), "-o", build.path("kernel.so")});
  for (const std::string_view flag : words(kFlags)) command.emplace_back(flag);
  if (request.toolkit.empty()) command.emplace_back("-fno-exceptions");
  if (!build.run_on_source(command)) {
    Binary failed = failed_build(build.log());
    hint_at_gpu(request, failed.message);
    return build.finish(std::move(failed));
  }
  const auto describe = request.host_functions ? binary_of_functions : binary_of_kernels;
  return build.finish(describe(read_file(build.path("kernel.so")), request));
}

}  // namespace ksweep::worker
