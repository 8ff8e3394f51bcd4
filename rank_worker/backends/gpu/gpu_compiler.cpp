// The hip and cuda back ends' compiler. It builds with the run-time compiler, whose code here is
// written against hiprtc, or with the toolkit's.

#include <dlfcn.h>

#include "common/support/error.hpp"
#include "common/support/hash.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"
#include "common/support/wire.hpp"
#include "rank_worker/backends/compiler.hpp"
#include "rank_worker/backends/gpu/vendor.hpp"

namespace ksweep::worker {
namespace {

constexpr const char* kIntegers =
#include "embedded/integers.h.inc"
    ;
constexpr const char* kReals =
#include "embedded/reals.h.inc"
    ;
constexpr const char* kCLibrary =
#include "embedded/c_library.h.inc"
    ;

/// The run-time compilers have no C library, so the headers that kernels include get stand-ins.
std::vector<NamedText> stand_in_headers() {
  std::vector<NamedText> headers = vendor::headers(false);
  headers.push_back({"ksweep_prelude.h", std::string(vendor::prelude(false))});
  const auto add = [&](const char* text, std::initializer_list<std::string> names) {
    const std::string own = "ksweep_" + *names.begin() + ".h";
    headers.push_back({own, text});
    for (const std::string& name : names) {
      headers.push_back({name + ".h", "#include <" + own + ">\n"});
      headers.push_back({"c" + name, "#include <" + own + ">\n"});
    }
  };
  add(kIntegers, {"stdint", "stddef", "limits", "inttypes", "stdbool"});
  add(kReals, {"math", "float"});
  add(kCLibrary, {"stdlib", "stdio", "string", "assert"});
  return headers;
}

void check(hiprtcResult result) {
  if (result != HIPRTC_SUCCESS) fail("{}", hiprtcGetErrorString(result));
}

/// Whether a kernel's symbol has this name in the global or an unnamed namespace. It may be static,
/// an overload or a template's instance, so several can have.
bool has_name(const std::string& symbol, const std::string& name) {
  const std::string counted = std::to_string(name.size()) + name;
  static const Regex unnamed(R"(^_ZN(\d+)_GLOBAL__N_)");
  std::size_t start = 2;
  if (const auto found = unnamed.find(symbol))
    start = 3 + found->value.size() + std::stoul(std::string(found->value));
  const std::string rest = symbol.substr(std::min(start, symbol.size()));
  return symbol == name || (symbol.starts_with("_Z") &&
                            (rest.starts_with(counted) || rest.starts_with("L" + counted)));
}

Binary binary_of(CodeObject built, const BuildRequest& request) {
  Binary binary{.code = std::move(built.code)};
  for (std::size_t i = 0; i < request.entries.size(); ++i) {
    const std::string& entry = request.entries[i];
    for (const KernelInfo& kernel : built.kernels) {
      if (is_identifier(entry) ? has_name(kernel.symbol, entry) : kernel.symbol == built.symbols[i])
        binary.kernels.emplace_back(kernel).name = entry;
    }
  }
  return binary;
}

Binary build_at_run_time(const BuildRequest& request, std::span<const std::string> precompiling) {
  static const std::vector<NamedText> stand_ins = stand_in_headers();
  std::vector<std::string> options = write_sources(request, stand_ins);
  std::ranges::copy(vendor::options(request.arch), std::back_inserter(options));
  std::ranges::copy(request.options, std::back_inserter(options));
  std::ranges::copy(precompiling, std::back_inserter(options));
  std::vector<const char*> option_texts;
  option_texts.reserve(options.size());
  for (const std::string& option : options) option_texts.push_back(option.c_str());

  // A precompiled header ends at the first declaration, and cannot hold the head's `#line`.
  const std::string head = request.head.substr(precompiling.empty() ? 0 : request.head.find('\n'));
  const std::string source =
      fmt::format("#include <ksweep_prelude.h>\n{}struct ksweep_end_of_head;\n{}{}", head,
                  request.source, vendor::instantiations(request));
  hiprtcProgram program = nullptr;
  check(hiprtcCreateProgram(&program, source.c_str(), "kernel.hip", 0, nullptr, nullptr));
  const auto destroy = [](hiprtcProgram* handle) { hiprtcDestroyProgram(handle); };
  const std::unique_ptr<hiprtcProgram, decltype(destroy)> owner(&program, destroy);
  vendor::name_entries(program, request);
  const hiprtcResult result =
      hiprtcCompileProgram(program, static_cast<int>(option_texts.size()), option_texts.data());
  const std::string log = output_of(program, hiprtcGetProgramLogSize, hiprtcGetProgramLog);
  if (result == HIPRTC_SUCCESS)
    return binary_of(vendor::read_program(program, request, log), request);
  // An error in the head must name the user's file.
  if (!precompiling.empty() && log.find("kernel.hip(") != std::string::npos)
    return build_at_run_time(request, {});
  Binary failed = failed_build(log);
  hint_at_toolkit(request, failed.message);
  return failed;
}

Binary build_with_toolkit(const BuildRequest& request) {
  DriverBuild build(request);
  const Path source = build.path("kernel.cu");
  write_file(source,
             fmt::format("{}{}{}{}", vendor::prelude(true), request.head, request.source,
                         request.host_functions ? function_exports(request, vendor::runtime())
                                                : address_variables(request)));
  std::vector<std::string> command{request.toolkit};
  std::ranges::copy(write_sources(request, vendor::headers(true)), std::back_inserter(command));
  std::ranges::copy(vendor::toolkit_options(request.arch), std::back_inserter(command));
  if (!request.host_functions) {
    auto built = vendor::build_device_code(build, command, source);
    return build.finish(built ? binary_of(std::move(*built), request) : failed_build(build.log()));
  }
  std::ranges::copy(vendor::shared_object_options(), std::back_inserter(command));
  command.insert(command.end(), {source, "-o", build.path("kernel.so")});
  return build.finish(build.run_on_source(command)
                          ? binary_of_functions(read_file(build.path("kernel.so")), request)
                          : failed_build(build.log()));
}

/// A library such as CUB takes most of a build's time to parse, and is the same for all configs.
/// A build that uses the precompiled form opens none of its headers, so those are remembered here.
class PrecompiledHead {
 public:
  /// The options for the next build; none if precompiling would not pay.
  std::vector<std::string> options(const BuildRequest& request) {
    const std::uint64_t key = hash_bytes(
        wire::encode(request.head, request.arch, request.options, request.files, request.folders));
    Head& head = *(current_ = &heads_[key]);
    if (!vendor::can_precompile() || head.is_small || request.head.empty()) return {};
    if (head.folder && changed_header(head.headers)) head = {};
    if (!head.folder) head.folder = std::make_unique<TemporaryFolder>();
    return {"--pch", "--pch-messages=false", "--pch-dir=" + head.folder->path().string()};
  }

  /// Adds the headers that the build has taken from the precompiled form.
  void complete(Binary& binary) {
    constexpr std::size_t kFewHeaders = 8;
    if (!current_->folder) return;
    for (const Header& header : current_->headers) {
      if (find_named(binary.headers, header.name) == nullptr) binary.headers.push_back(header);
    }
    if (current_->headers.empty()) current_->headers = binary.headers;
    if (binary.headers.size() < kFewHeaders) *current_ = {.is_small = true};
  }

 private:
  struct Head {
    std::unique_ptr<TemporaryFolder> folder{};
    std::vector<Header> headers{};
    bool is_small = false;
  };
  std::map<std::uint64_t, Head> heads_;
  Head* current_ = nullptr;
};

/// Tells headers from the compiler's temporary files, which are gone by now, and its binary caches.
bool is_text_file(const Path& file) {
  std::error_code gone;
  return file.extension() != ".pch" && std::filesystem::is_regular_file(file, gone) &&
         !file.string().starts_with("/proc/") && !file.string().starts_with("/sys/") &&
         read_file(file).find('\0') == std::string::npos;
}

}  // namespace

std::string address_variables(const BuildRequest& request) {
  std::string text;
  for (std::size_t i = 0; i < request.entries.size(); ++i) {
    if (is_identifier(request.entries[i])) continue;
    text += fmt::format(
        "extern \"C\" {{ __attribute__((used)) __device__ auto ksweep_entry_{} = &{}; }}\n", i,
        request.entries[i]);
  }
  return text;
}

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
         to_hex(hash_bytes(wire::encode(std::string(vendor::prelude(true)), stand_in_headers())));
}

Binary compile(const BuildRequest& request) {
  if (!request.toolkit.empty()) return build_with_toolkit(request);
  // For any source, Clang reads files such as /etc/os-release and CUDA's version.
  static const std::set<std::string> always_opened =
      files_opened_by([&] { build_at_run_time({.arch = request.arch}, {}); });
  static PrecompiledHead precompiled;
  const std::vector<std::string> options = precompiled.options(request);
  BuildReads reads{{}, std::filesystem::file_time_type::clock::now(), vendor::follows_cpath()};
  Binary binary;
  for (const auto& file : files_opened_by([&] { binary = build_at_run_time(request, options); })) {
    if (!always_opened.contains(file) && is_text_file(file)) reads.files.emplace_back(file);
  }
  binary.headers = headers_read(request, std::move(reads));
  precompiled.complete(binary);
  return binary;
}

}  // namespace ksweep::worker
