// The compiler of the stand-in back end. It builds nothing, and only reads the signatures of the
// gemm family's kernels, which the worker compares with the manifest.

#include "rank_worker/backends/compiler.hpp"

#include "common/support/text.hpp"

namespace ksweep::worker {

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
    for (const auto parameter : split(signature, ',')) {
      const bool wide = parameter.find('*') != std::string_view::npos ||
                        parameter.find("i64") != std::string_view::npos;
      kernel.parameter_bytes.push_back(parameter.find("TensorMap") != std::string_view::npos ? 128
                                       : wide                                                ? 8
                                                                                             : 4);
    }
  }
  return binary;
}

}  // namespace ksweep::worker
