#include "tests/system/plain_kernels.hpp"

#include <dlfcn.h>

#include "common/support/error.hpp"
#include "common/support/text.hpp"
#include "tests/support/workspace.hpp"

namespace ksweep::test {

Library load_plain_kernels(const std::string& family, const std::string& source) {
  Workspace workspace;
  workspace.write("all.cpp", R"(#include <math.h>
#define KSWEEP_HOST
#define __global__
#define __device__
#define __launch_bounds__(...)
#define __shared__
#define __syncthreads()
struct { unsigned x; } const blockIdx{0}, threadIdx{0}, blockDim{1}, gridDim{1};
#include <ksweep/gemm_reference.h>
#include <ksweep/types.h>
)" + source);
  const std::string compiler = environment("KSWEEP_HOST_CXX");
  const Finished built = workspace.program(fmt::format(
      "{0} -std=gnu++20 -shared -fPIC -I{1}/kernels/include -I{1}/operations/{2} all.cpp -o all.so",
      shell_quote(compiler.empty() ? "c++" : compiler),
      shell_quote((install_prefix() / "share/ksweep").string()), family));
  if (built.exit_status != 0) fail("the kernels do not compile:\n{}", built.err);
  Library library(dlopen(workspace.path("all.so").c_str(), RTLD_NOW), dlclose);
  if (!library) fail("the compiled kernels do not load");
  return library;
}

}  // namespace ksweep::test
