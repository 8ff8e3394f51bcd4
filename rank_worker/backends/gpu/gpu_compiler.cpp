// The hip and cuda back ends' compiler, written against hiprtc.

#include <dlfcn.h>

#include "common/device/header_files.hpp"
#include "common/support/error.hpp"
#include "common/support/hash.hpp"
#include "common/support/wire.hpp"
#include "rank_worker/backends/compiler.hpp"
#include "rank_worker/backends/gpu/vendor.hpp"

namespace ksweep::worker {
namespace {

/// Some hiprtc releases declare a few of these types differently, and the macros avoid a clash.
constexpr const char* kIntegers = R"(#pragma once
#ifndef __CUDACC_RTC__
#define int64_t ksweep_int64_t
#define uint64_t ksweep_uint64_t
#define uintptr_t ksweep_uintptr_t
#endif
typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long int64_t;
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;
typedef unsigned long uint64_t; typedef unsigned long uintptr_t;
namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::size_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::uintptr_t;
}
)";

constexpr const char* kRealLimits = R"(#ifndef FLT_MAX
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52
#endif
)";

/// Neither compiler has a standard library, so the headers that kernels include most get stand-ins.
std::vector<NamedText> stand_in_headers() {
  std::vector<NamedText> headers = vendor::headers();
  headers.insert(headers.end(), {{"math.h", "\n"},
                                 {"cmath", "\n"},
                                 {"stdio.h", "\n"},
                                 {"cstdio", "\n"},
                                 {"stdint.h", kIntegers},
                                 {"cstdint", "#include <stdint.h>\n"},
                                 {"float.h", kRealLimits},
                                 {"cfloat", kRealLimits}});
  return headers;
}

void check(hiprtcResult result) {
  if (result != HIPRTC_SUCCESS) fail("{}", hiprtcGetErrorString(result));
}

/// A kernel without `extern "C"` has its name inside a mangled symbol.
bool is_symbol_of(const std::string& symbol, const std::string& entry) {
  return symbol == entry || symbol.starts_with(fmt::format("_Z{}{}", entry.size(), entry));
}

Binary build(const BuildRequest& request) {
  const std::vector<NamedText> headers = stand_in_headers();
  std::vector<const char*> header_names;
  std::vector<const char*> header_texts;
  for (const NamedText& header : headers) {
    header_names.push_back(header.name.c_str());
    header_texts.push_back(header.text.c_str());
  }
  std::vector<std::string> options = vendor::options(request.arch);
  options.insert(options.end(), request.options.begin(), request.options.end());
  std::vector<const char*> option_texts;
  option_texts.reserve(options.size());
  for (const std::string& option : options) option_texts.push_back(option.c_str());

  const std::string source = std::string(vendor::prelude()) + request.source;
  hiprtcProgram program = nullptr;
  check(hiprtcCreateProgram(&program, source.c_str(), "kernel.hip",
                            static_cast<int>(headers.size()), header_texts.data(),
                            header_names.data()));
  const auto destroy = [](hiprtcProgram* handle) { hiprtcDestroyProgram(handle); };
  const std::unique_ptr<hiprtcProgram, decltype(destroy)> owner(&program, destroy);
  const hiprtcResult result =
      hiprtcCompileProgram(program, static_cast<int>(option_texts.size()), option_texts.data());
  const std::string log = output_of(program, hiprtcGetProgramLogSize, hiprtcGetProgramLog);
  if (result != HIPRTC_SUCCESS) return failed_build(log);

  Binary binary{.code = output_of(program, hiprtcGetCodeSize, hiprtcGetCode)};
  for (KernelInfo& kernel : vendor::kernels(program, binary.code, log)) {
    for (const std::string& entry : request.entries) {
      if (!is_symbol_of(kernel.symbol, entry)) continue;
      kernel.name = entry;
      binary.kernels.push_back(kernel);
    }
  }
  return binary;
}

/// Tells headers from the compiler's temporary files, which are gone by now, and its binary caches.
bool is_text_file(const Path& file) {
  std::error_code gone;
  return std::filesystem::is_regular_file(file, gone) && !file.string().starts_with("/proc/") &&
         !file.string().starts_with("/sys/") && read_file(file).find('\0') == std::string::npos;
}

}  // namespace

Path library_of(const char* symbol) {
  Dl_info found{};
  const void* address = dlsym(RTLD_DEFAULT, symbol);
  if (address == nullptr || dladdr(address, &found) == 0) return {};
  return std::filesystem::canonical(found.dli_fname);
}

std::string output_of(hiprtcProgram program, hiprtcResult (*get_size)(hiprtcProgram, std::size_t*),
                      hiprtcResult (*get)(hiprtcProgram, char*)) {
  std::size_t size = 0;
  check(get_size(program, &size));
  std::string bytes(size, '\0');
  if (size > 0) check(get(program, bytes.data()));
  return bytes;
}

// hiprtc gives one version number for many releases, so the libraries themselves are named.
std::string toolchain_identity() {
  int major = 0;
  int minor = 0;
  check(hiprtcVersion(&major, &minor));
  std::string identity = fmt::format("version {}.{}", major, minor);
  for (const Path& library : vendor::libraries()) {
    if (library.empty()) continue;
    identity += fmt::format(", {} of {} bytes", library.filename().string(),
                            std::filesystem::file_size(library));
  }
  return identity + ", prelude " +
         to_hex(hash_bytes(wire::encode(std::string(vendor::prelude()), stand_in_headers())));
}

Binary compile(const BuildRequest& request) {
  // For any source, Clang reads files such as /etc/os-release and CUDA's version.
  static const std::set<std::string> always_opened =
      files_opened_by([&] { build({"", request.arch, {}, {}}); });
  BuildReads reads{{}, std::filesystem::file_time_type::clock::now(), vendor::follows_cpath()};
  Binary binary;
  for (const std::string& file : files_opened_by([&] { binary = build(request); })) {
    if (!always_opened.contains(file) && is_text_file(file)) reads.files.emplace_back(file);
  }
  binary.headers = identify_headers(reads, request.source, request.options);
  return binary;
}

}  // namespace ksweep::worker
