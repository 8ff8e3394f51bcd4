#include "common/launch/function_module.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"
#include "rank_worker/backends/compiler.hpp"

namespace ksweep::worker {
namespace {

constexpr std::string_view kCalls =
#include "embedded/host_functions.h.inc"
    ;
constexpr std::string_view kLastError = R"(
static const char* ksweep_last_error() {{
  const auto ksweep_error = {0}GetLastError();
  return ksweep_error == {0}Success ? nullptr : {0}GetErrorString(ksweep_error);
}}
)";
constexpr std::string_view kExport = R"(
extern "C" __attribute__((visibility("default"))) void ksweep_function_{0}(ksweep_host_function* ksweep_to) {{
  *ksweep_to = ksweep_describe<&{1}>(&{1}, ksweep_last_error);
}}
)";

}  // namespace

std::string function_exports(const BuildRequest& request, std::string_view runtime) {
  std::string text = fmt::format("#line 1 \"entries\"\n{}", kCalls);
  text += runtime.empty() ? "static const char* ksweep_last_error() { return nullptr; }\n"
                          : fmt::format(kLastError, runtime);
  for (std::size_t i = 0; i < request.entries.size(); ++i)
    text += fmt::format(kExport, i, request.entries[i]);
  return text;
}

Binary binary_of_functions(std::string code, const BuildRequest& request) try {
  Binary binary{.code = std::move(code), .host_functions = true};
  const FunctionModule module(binary.code);
  for (std::size_t i = 0; i < request.entries.size(); ++i) {
    const std::string symbol = fmt::format("ksweep_function_{}", i);
    const HostFunction function = module.function(symbol);
    binary.kernels.push_back(
        {request.entries[i],
         symbol,
         {function.parameter_bytes, function.parameter_bytes + function.parameters}});
  }
  return binary;
} catch (const Error& error) {
  std::string message = error.what();
  if (message.find("undefined symbol") != std::string::npos) {
    add_hint(message,
             "name the library that defines it under 'options', or give as 'source' a file that "
             "includes each of the sources");
  }
  return failed_build(message);
}

}  // namespace ksweep::worker
