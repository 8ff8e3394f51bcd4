// The compiler of the stand-in back end. It builds nothing, and only reads the signatures of the
// gemm family's kernels, which the worker compares with the manifest.

#include "rank_worker/backends/compiler.hpp"

#include "common/support/text.hpp"

namespace ksweep::worker {
namespace {

std::int64_t bytes_of(std::string_view parameter) {
  for (const auto& [mark, bytes] :
       {std::pair("TensorMap", 128), {"Tiling", 20}, {"*", 8}, {"i64", 8}}) {
    if (parameter.find(mark) != std::string_view::npos) return bytes;
  }
  return 4;
}

}  // namespace

std::string toolchain_identity() { return "stand-in"; }

Binary compile(const BuildRequest& request) {
  std::string source;
  for (const NamedText& file : request.files) source += file.text;
  source += request.source;
  const auto between = [&](const std::string& start, const char* end) {
    const std::size_t first = source.find(start) + start.size();
    return source.substr(first, source.find(end, first) - first);
  };
  Binary binary;
  for (const std::string& entry : request.entries) {
    KernelInfo& kernel = binary.kernels.emplace_back(KernelInfo{entry, entry, {}, {64, 0, 0}});
    constexpr std::string_view kMacro = "RESULT_PARAMETERS";
    std::string signature = between(" " + entry + "(", ")");
    if (signature.starts_with(kMacro))
      signature.replace(0, kMacro.size(), between("#define " + std::string(kMacro), "#"));
    for (const auto parameter : split(signature, ','))
      kernel.parameter_bytes.push_back(bytes_of(parameter));
  }
  return binary;
}

}  // namespace ksweep::worker
