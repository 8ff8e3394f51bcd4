#include "common/support/error.hpp"
#include "common/support/parse.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"
#include "rank_worker/backends/gpu/vendor.hpp"

namespace ksweep::worker::vendor {
namespace {

constexpr std::string_view kPrelude =
#include "embedded/nvidia_prelude.h.inc"
    ;

/// Only sm_90a has Hopper's own instructions, and it runs on the same devices as sm_90.
std::string target_of(const std::string& arch) { return arch == "sm_90" ? "sm_90a" : arch; }

bool is_at_least(int wanted_major, int wanted_minor) {
  int major = 0;
  int minor = 0;
  nvrtcVersion(&major, &minor);
  return std::pair(major, minor) >= std::pair(wanted_major, wanted_minor);
}

/// The number just before `unit`, as in `8 bytes spill stores`; 0 if there is none.
std::int64_t number_before(std::string_view report, std::string_view unit) {
  const std::size_t end = report.find(unit);
  if (end == std::string_view::npos) return 0;
  return parse_integer(words(report.substr(0, end)).back()).value_or(0);
}

/// Reads ptxas's report, from `Compiling entry function 'NAME' ...` up to the next such line.
Resources resources_of(std::string_view log, std::string_view symbol) {
  const std::size_t start = log.find(fmt::format("Compiling entry function '{}'", symbol));
  if (start == std::string_view::npos) return {};
  const std::string_view report = log.substr(start, log.find("Compiling entry", start + 1) - start);
  return {number_before(report, " registers"), number_before(report, " bytes spill stores"),
          number_before(report, " bytes smem")};
}

/// The size of a PTX parameter, such as `.param .u64 name` or `.param .align 4 .b8 name[8]`.
std::int64_t parameter_bytes(std::string_view declaration) {
  std::int64_t bytes = 0;
  for (const std::string_view word : words(declaration)) {
    if (word.starts_with('.') && word.size() > 2)
      bytes += parse_integer(word.substr(2)).value_or(0) / 8;
    if (word.ends_with(']')) {
      const std::string_view count = word.substr(word.find('[') + 1);
      bytes *= parse_integer(count.substr(0, count.size() - 1)).value_or(1);
    }
  }
  return bytes;
}

std::vector<KernelInfo> kernels_in(std::string_view ptx, const std::string& log) {
  constexpr std::string_view kEntry = ".entry ";
  std::vector<KernelInfo> found;
  for (std::size_t at = 0; (at = ptx.find(kEntry, at)) != std::string_view::npos;) {
    at += kEntry.size();
    const std::size_t open = ptx.find('(', at);
    // A kernel whose address is taken is declared before it is defined.
    if (ptx[ptx.find_first_of(";{", open)] == ';') continue;
    KernelInfo& kernel = found.emplace_back();
    kernel.symbol = trim(ptx.substr(at, open - at));
    kernel.resources = resources_of(log, kernel.symbol);
    for (const std::string_view parameter :
         split(ptx.substr(open + 1, ptx.find(')', open) - open - 1), ',')) {
      if (!trim(parameter).empty()) kernel.parameter_bytes.push_back(parameter_bytes(parameter));
    }
  }
  return found;
}

}  // namespace

std::string_view runtime() { return "cuda"; }

std::string_view prelude(bool /*toolkit*/) { return kPrelude; }

std::vector<NamedText> headers(bool toolkit) {
  std::vector<NamedText> result{{"hip/hip_runtime.h", ""},
                                {"hip/hip_fp16.h", "#include <cuda_fp16.h>\n"}};
  if (toolkit) return result;
  for (const char* name :
       {"cuda_runtime.h", "cuda_runtime_api.h", "cuda.h", "device_launch_parameters.h"})
    result.push_back({name, ""});
  // CUB's own header also has its device-wide algorithms, which are host code.
  std::string& cub = result.emplace_back(NamedText{"cub/cub.cuh", "#pragma once\n"}).text;
  for (const char* part :
       {"adjacent_difference", "discontinuity", "exchange", "histogram", "load", "merge_sort",
        "radix_rank", "radix_sort", "reduce", "scan", "shuffle", "store"})
    cub += fmt::format("#include <cub/block/block_{}.cuh>\n", part);
  for (const char* part : {"exchange", "load", "merge_sort", "reduce", "scan", "store"})
    cub += fmt::format("#include <cub/warp/warp_{}.cuh>\n", part);
  // libcu++ is the standard library for device code.
  for (const std::string name :
       {"array", "bit", "complex", "functional", "initializer_list", "limits", "numeric",
        "optional", "span", "tuple", "type_traits", "utility"}) {
    result.push_back(
        {name, "#include <cuda/std/" + name + ">\nnamespace std { using namespace cuda::std; }\n"});
  }
  result.push_back(
      {"algorithm",
       "#include <utility>\n#if __has_include(<cuda/std/algorithm>)\n"
       "#include <cuda/std/algorithm>\n#else\n#include <cuda/std/__algorithm_>\n#endif\n"});
  return result;
}

std::vector<std::string> options(const std::string& arch) {
  std::vector<std::string> result{"--gpu-architecture=" + target_of(arch), "--std=c++20",
                                  "--ptxas-options=-v", "--device-as-default-execution-space"};
  // From 12.9 NVRTC has a cache of its own, whose hits come without ptxas's report.
  if (is_at_least(12, 9)) result.emplace_back("--no-cache");
  const Path include = libraries().front().parent_path().parent_path() / "include";
  for (const Path& folder : {include, include / "cccl"}) {
    if (std::filesystem::exists(include / "cuda_fp16.h"))
      result.push_back("--include-path=" + folder.string());
  }
  return result;
}

bool follows_cpath() { return false; }

bool can_precompile() { return is_at_least(12, 8); }

std::vector<Path> libraries() { return {library_of("nvrtcVersion")}; }

std::string instantiations(const BuildRequest& /*request*/) { return {}; }

void name_entries(hiprtcProgram program, const BuildRequest& request) {
  for (const std::string& entry : request.entries) {
    if (!is_identifier(entry)) nvrtcAddNameExpression(program, entry.c_str());
  }
}

CodeObject read_program(hiprtcProgram program, const BuildRequest& request,
                        const std::string& log) {
  CodeObject built{output_of(program, nvrtcGetCUBINSize, nvrtcGetCUBIN),
                   kernels_in(output_of(program, nvrtcGetPTXSize, nvrtcGetPTX), log)};
  for (std::size_t i = 0; i < request.entries.size(); ++i) {
    const char* symbol = nullptr;
    if (nvrtcGetLoweredName(program, request.entries[i].c_str(), &symbol) == NVRTC_SUCCESS)
      built.symbols[i] = symbol;
  }
  return built;
}

std::vector<std::string> toolkit_options(const std::string& arch) {
  const std::string number = target_of(arch).substr(3);
  return {fmt::format("--generate-code=arch=compute_{0},code=sm_{0}", number), "--std=c++20", "-O3",
          "--expt-relaxed-constexpr", "--extended-lambda"};
}

std::vector<std::string> shared_object_options() {
  return {"--shared", "--compiler-options=-fPIC,-fvisibility=hidden,-ffunction-sections",
          "--linker-options=--gc-sections"};
}

// The variables are removed between the two steps, so that the kernels' code is as without them.
std::optional<CodeObject> build_device_code(DriverBuild& build, std::vector<std::string> command,
                                            const Path& source) {
  static const Regex variable(R"(^.*\bksweep_entry_(\d+ = \w+);)");
  const Path assembly = build.path("kernel.ptx");
  std::vector<std::string> first = command;
  first.insert(first.end(), {"--ptx", source, "-o", assembly});
  if (!build.run_on_source(first)) return std::nullopt;
  std::string ptx = read_file(assembly);
  CodeObject built;
  while (const auto found = variable.find(ptx)) {
    const auto parts = words(found->value);
    built.symbols[static_cast<std::size_t>(parse_integer(parts[0]).value_or(0))] = parts[2];
    ptx.erase(static_cast<std::size_t>(found->whole.data() - ptx.data()), found->whole.size());
  }
  write_file(assembly, ptx);
  command.insert(command.end(),
                 {"--cubin", "--ptxas-options=-v", assembly, "-o", build.path("kernel.cubin")});
  if (!build.run(command)) return std::nullopt;
  built.code = read_file(build.path("kernel.cubin"));
  built.kernels = kernels_in(ptx, build.log());
  return built;
}

}  // namespace ksweep::worker::vendor
