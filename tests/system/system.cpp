#include "tests/system/system.hpp"

#include "common/store/result_file.hpp"

namespace ksweep::test {

System::System() {
  write("kernel.toml", R"toml(name = "twice"
source = "twice.hip"
flops = "n"
constraints = ["BLOCK <= device.max_block_size"]

[problem]
n = [100, 257]

[tune]
BLOCK = [32, 64]

[buffers]
x = { type = "f32", size = "n", role = "in" }
y = { type = "f32", size = "n", role = "out" }

[[launch]]
entry = "twice"
grid = ["ceil_div(n, BLOCK)"]
block = ["BLOCK"]
args = ["y", "x", "i32(n)"]

[[reference]]
entry = "twice_reference"
grid = [1]
block = [1]
args = ["y", "x", "i32(n)"]
)toml");
  write("factor.h", "constexpr float kFactor = 2;\n");
  write("twice.hip", R"hip(#include "factor.h"
extern "C" __global__ void twice(float* y, const float* x, int n) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) y[i] = kFactor * x[i];
}
extern "C" __global__ void twice_reference(float* y, const float* x, int n) {
  for (int i = 0; i < n; ++i) y[i] = x[i] + x[i];
}
)hip");
}

std::string System::sweep(const std::string& file, const std::string& options) {
  return "run " + file + " -o results.h5 --backend host " + options;
}

std::string System::endless_sweep() const {
  write("endless.toml", "kernel = 'kernel.toml'\nproblem.n = { min = 1, max = 200_000 }\n");
  return "endless.toml";
}

bool System::published(Process& job, std::size_t trials) const {
  const Path file = path("results.h5");
  return eventually([&] {
           return !job.running() ||
                  (std::filesystem::exists(file) && read_result_file(file).size() >= trials);
         }) &&
         job.running();
}

}  // namespace ksweep::test
