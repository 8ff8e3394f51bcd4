#include "common/support/error.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"
#include "rank_worker/backends/gpu/vendor.hpp"

namespace ksweep::worker::vendor {
namespace {

constexpr std::string_view kPrelude = R"(
#define __shfl(...) __shfl_sync(__activemask(), __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(__activemask(), __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(__activemask(), __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(__activemask(), __VA_ARGS__)
#define __ballot(predicate) __ballot_sync(__activemask(), predicate)
#define __any(predicate) __any_sync(__activemask(), predicate)
#define __all(predicate) __all_sync(__activemask(), predicate)
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
)";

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

}  // namespace

std::string_view prelude() { return kPrelude; }

std::vector<NamedText> headers() {
  return {{"hip/hip_runtime.h", ""},
          {"hip/hip_fp16.h", "#include <cuda_fp16.h>\n"},
          {"cuda_runtime.h", ""},
          {"cuda.h", ""}};
}

std::vector<std::string> options(const std::string& arch) {
  // Only sm_90a has Hopper's own instructions, and it runs on the same devices as sm_90.
  const std::string target = arch == "sm_90" ? "sm_90a" : arch;
  std::vector<std::string> result{"--gpu-architecture=" + target, "--std=c++20",
                                  "--ptxas-options=-v", "--device-as-default-execution-space"};
  int major = 0;
  int minor = 0;
  nvrtcVersion(&major, &minor);
  // From 12.9 NVRTC has a cache of its own, whose hits come without ptxas's report.
  if (std::pair(major, minor) >= std::pair(12, 9)) result.emplace_back("--no-cache");
  const Path include = libraries().front().parent_path().parent_path() / "include";
  for (const Path& folder : {include, include / "cccl"}) {
    if (std::filesystem::exists(include / "cuda_fp16.h"))
      result.push_back("--include-path=" + folder.string());
  }
  return result;
}

bool follows_cpath() { return false; }

std::vector<Path> libraries() { return {library_of("nvrtcVersion")}; }

std::vector<KernelInfo> kernels(hiprtcProgram program, const std::string& /*code*/,
                                const std::string& log) {
  const std::string text = output_of(program, nvrtcGetPTXSize, nvrtcGetPTX);
  const std::string_view ptx = text;
  constexpr std::string_view kEntry = ".entry ";
  std::vector<KernelInfo> found;
  for (std::size_t at = 0; (at = ptx.find(kEntry, at)) != std::string_view::npos;) {
    at += kEntry.size();
    const std::size_t open = ptx.find('(', at);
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

}  // namespace ksweep::worker::vendor
