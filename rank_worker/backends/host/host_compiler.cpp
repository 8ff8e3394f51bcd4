// The host back end's compiler: the system's C++ compiler, making a shared object. The embedded
// texts are hashed into the toolchain, so a resume sees even a changed comment in one of them.

#include <csignal>

#include "common/device/header_files.hpp"
#include "common/launch/host/shared_object.hpp"
#include "common/manifest/kernel_source.hpp"
#include "common/process/child.hpp"
#include "common/support/hash.hpp"
#include "common/support/text.hpp"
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
    "-fno-exceptions -fno-math-errno -fno-threadsafe-statics";

std::string compiler() {
  const std::string chosen = environment("KSWEEP_HOST_CXX");
  return chosen.empty() ? "c++" : chosen;
}

/// Whether the compiler's driver was killed, or reports that one of its passes was.
bool was_killed(const CommandResult& result) {
  const auto says = [&](std::string_view text) {
    return result.output.find(text) != std::string::npos;
  };
  return result.ending.signal == SIGKILL || says("Killed signal terminated program") ||
         says("terminated with signal 9") || says("unable to execute command: Killed");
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

/// The files after the colon of the rule that `-MD` writes for Make.
std::vector<Path> prerequisites(std::string_view rule) {
  std::vector<Path> files;
  std::string name;
  for (std::size_t i = rule.find(':') + 1; i < rule.size(); ++i) {
    const std::string_view pair = rule.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      name += rule[++i];
    } else if (pair == "\\\n" || rule[i] == ' ' || rule[i] == '\n') {
      if (!name.empty()) files.emplace_back(std::exchange(name, {}));
      if (pair == "\\\n") {
        ++i;
      } else if (rule[i] == '\n') {
        break;
      }
    } else {
      name += rule[i];
    }
  }
  return files;
}

/// The files outside `here` that a build in that folder has read.
std::vector<Path> files_read(const Path& here, const std::vector<std::string>& options) {
  const Path rule = here / "kernel.d";
  std::vector<Path> files = prerequisites(std::filesystem::exists(rule) ? read_file(rule) : "");
  std::erase_if(files, [&](const Path& file) {
    return file.string().find(here.filename().string()) != std::string::npos;
  });
  for (const std::string& option : options) {
    if (option.starts_with('@')) files.emplace_back(option.substr(1));
  }
  return files;
}

Binary build_in(const Path& here, const BuildRequest& request) {
  std::filesystem::create_directory(here / "hip");
  for (const char* name : {"hip/hip_runtime.h", "cuda_runtime.h", "cuda.h"})
    write_file(here / name, "");
  write_file(here / "hip/hip_fp16.h", kHalf);
  write_file(here / "cuda_fp16.h", "#include <hip/hip_fp16.h>\n");
  std::string source = fmt::format(
      "#define KSWEEP_WAVE_SIZE {}\n{}{}{}{}\n#line 1 \"entries\"\n", host_wave_size(request.arch),
      kContext, kPrelude, emulation_of(request.arch), with_host_shared_memory(request.source));
  for (const std::string& entry : request.entries)
    source += fmt::format("KSWEEP_ENTRY({})\n", entry);
  write_file(here / "kernel.cpp", source);

  std::vector<std::string> command{compiler(),          "-I", here,
                                   here / "kernel.cpp", "-o", here / "kernel.so"};
  for (const std::string_view flag : words(kFlags)) command.emplace_back(flag);
  command.insert(command.end(), request.options.begin(), request.options.end());
  command.insert(command.end(), {"-MD", "-MT", "kernel", "-MF", here / "kernel.d"});
  const CommandResult result = run_command(command);
  // A kill says nothing about the source. Dying the same way makes the pool try again.
  if (was_killed(result)) static_cast<void>(std::raise(SIGKILL));
  if (result.ending.signal != 0)
    return failed_build(
        fmt::format("the compiler {}\n{}", result.ending.describe(), result.output));
  if (!result.ending.succeeded()) return failed_build(result.output);
  if (!std::filesystem::exists(here / "kernel.d"))
    return failed_build("the compiler did not list the headers that it read, as -MD -MF asks");

  Binary binary{.code = read_file(here / "kernel.so")};
  try {
    const host::SharedObject object(binary.code);
    for (const std::string& name : request.entries) {
      const host::Entry& entry = object.entry(name);
      if (entry.call == nullptr) continue;
      binary.kernels.push_back(
          {name, name, {entry.parameter_bytes, entry.parameter_bytes + entry.parameters}});
    }
  } catch (const Error& error) {
    return failed_build(error.what());
  }
  return binary;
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
  const TemporaryFolder folder;
  const auto started = std::filesystem::file_time_type::clock::now();
  Binary binary = build_in(folder.path(), request);
  binary.headers = identify_headers({files_read(folder.path(), request.options), started},
                                    request.source, request.options);
  return binary;
}

}  // namespace ksweep::worker
