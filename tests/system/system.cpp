#include "tests/system/system.hpp"

#include "results/hdf5/result_file.hpp"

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

void System::plant(const std::string& statements) const {
  edit("twice.hip", "extern", R"hip(extern "C" {
int access(const char*, int), usleep(unsigned), mkdir(const char*, unsigned), rmdir(const char*);
int kill(int, int), getppid();
char* getenv(const char*);
}
static bool exists(const char* file) { return access(file, 0) == 0; }
extern)hip");
  edit("twice.hip", "  if (i < n)", "  if (i == 0) { " + statements + " }\n  if (i < n)");
}

bool System::published(Process& job, std::size_t trials) const {
  const Path file = path("results.h5");
  return eventually([&] {
           return !job.running() ||
                  (std::filesystem::exists(file) && read_result_file(file).size() >= trials);
         }) &&
         job.running();
}

void expect_kept(const std::vector<Row>& earlier, const Results& now) {
  for (const Row& row : earlier) {
    ASSERT_TRUE(now.status(row.trial.id)) << "lost: " << row.describe();
    EXPECT_EQ(now.get(row.trial.id).run, row.run) << row.describe();
    EXPECT_TRUE(now.get(row.trial.id).outcome.samples_us == row.outcome.samples_us);
  }
}

}  // namespace ksweep::test
