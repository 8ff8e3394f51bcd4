// The emulated matrix instructions against the tables of AMD's Matrix Instruction Calculator, which
// say what each lane holds. A kernel that follows the tables alone must give the matrix product.

#include <fmt/format.h>

#include "common/support/text.hpp"
#include "tests/system/optional.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::amd_layouts_test {
namespace {

struct Instruction {
  std::string table, arch, type;
  int depth;
  std::string call;
};

constexpr const char* kManifest = R"toml(
name = "instruction"
source = "instruction.hip"
[tune]
IN = "{0}"
SUM = "{1}"
DEPTH = {2}
[buffers]
A = {{ type = "{0}", role = "in", shape = [16, {2}] }}
B = {{ type = "{0}", role = "in", shape = [{2}, 16] }}
D = {{ type = "{1}", role = "out", shape = [16, 16], reduction = {2} }}
[[launch]]
entry = "by_tables"
grid = [1]
block = ["device.wave_size"]
args = ["D", "A", "B"]
[[reference]]
entry = "plain"
grid = [16]
block = [16]
args = ["D", "A", "B"]
)toml";

constexpr const char* kKernels = R"hip(
#include <ksweep/types.h>
using namespace ks;
extern "C" __global__ void by_tables(SUM (*D)[16], const IN (*A)[DEPTH], const IN (*B)[16]) {
  constexpr int kItems = sizeof in_A / sizeof *in_A / warpSize, kSums = 256 / warpSize;
  Pack<IN, kItems> a, b;
  SUM __attribute__((vector_size(4 * kSums))) c = {};
  for (int i = 0, at = threadIdx.x * kItems; i < kItems; ++i, ++at) {
    a.item[i] = A[in_A[at][0]][in_A[at][1]];
    b.item[i] = B[in_B[at][0]][in_B[at][1]];
  }
  c = CALL;
  for (int i = 0, at = threadIdx.x * kSums; i < kSums; ++i, ++at) D[in_D[at][0]][in_D[at][1]] = c[i];
}
extern "C" __global__ void plain(SUM (*D)[16], const IN (*A)[DEPTH], const IN (*B)[16]) {
  f64 sum = 0;
  for (int k = 0; k < DEPTH; ++k) sum += cast<f64>(A[blockIdx.x][k]) * cast<f64>(B[k][threadIdx.x]);
  D[blockIdx.x][threadIdx.x] = sum;
}
)hip";

/// Each cell such as `A[3][7]` becomes `{3, 7}`, lane after lane.
std::string places_in(const Path& table) {
  const std::string text = read_text(table);
  std::string places;
  for (const std::string_view line : split(std::string_view(text).substr(text.find('\n')), '\n')) {
    for (const std::string_view cell : split(line, ',')) {
      const auto parts = split(cell, '[');
      if (parts.size() != 3) continue;
      places += fmt::format("{{{}, {}}}, ", split(parts[1], ']')[0], split(parts[2], ']')[0]);
    }
  }
  return places;
}

TEST_F(System, EmulatedInstructionsFollowAmdsTables) {
  const Path folder = corpus_folder() / "amd_matrix_layouts";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "there is no " << folder;
  const std::vector<Instruction> instructions{
      {"cdna2.v_mfma_i32_16x16x16i8", "gfx90a", "i8", 16, "mfma_i32_16x16x16i8"},
      {"cdna3.v_mfma_i32_16x16x32_i8", "gfx942", "i8", 32, "mfma_i32_16x16x32_i8"},
      {"cdna3.v_mfma_f32_16x16x16_f16", "gfx942", "f16", 16, "mfma_f32_16x16x16f16"},
      {"cdna3.v_mfma_f32_16x16x16_bf16", "gfx942", "bf16", 16, "mfma_f32_16x16x16bf16_1k"},
      {"cdna3.v_mfma_f32_16x16x4_f32", "gfx942", "f32", 4, "mfma_f32_16x16x4f32"},
      {"rdna3.v_wmma_f32_16x16x16_f16", "gfx1100", "f16", 16, "wmma_f32_16x16x16_f16_w32"},
      {"rdna4.v_wmma_f32_16x16x16_f16", "gfx1201", "f16", 16, "wmma_f32_16x16x16_f16_w32_gfx12"}};
  for (const auto& [table, arch, type, depth, call] : instructions) {
    std::string source = fmt::format("#define CALL __builtin_amdgcn_{}(a, b, c{})\n", call,
                                     call.starts_with("mfma") ? ", 0, 0, 0" : "");
    for (const char* matrix : {"A", "B", "D"}) {
      source += fmt::format("const int in_{}[][2] = {{{}}};\n", matrix,
                            places_in(folder / fmt::format("{}.{}.csv", table, matrix)));
    }
    write("instruction.hip", source + kKernels);
    write("kernel.toml", fmt::format(kManifest, type, type == "i8" ? "i32" : "f32", depth));
    std::filesystem::remove(path("results.h5"));
    EXPECT_TRUE(exited(ksweep(sweep("kernel.toml", "--arch " + arch)), 0)) << table;
  }
}

}  // namespace
}  // namespace ksweep::test::amd_layouts_test
