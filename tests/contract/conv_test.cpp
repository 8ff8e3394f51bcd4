// The built-in conv. Its builds are slow on the host, which therefore gets few binaries.

#include <set>

#include "common/manifest/manifest.hpp"
#include "tests/contract/contract.hpp"

namespace ksweep::test::conv_test {
namespace {

constexpr const char* kOneConfig = R"toml(
[tune]
BLOCK_M = 32
BLOCK_N = 32
BLOCK_K = 32
SPLIT_K = { values = "3 if for_weights else 1" }
WAVE_M = 16
WAVE_N = 32
K_PACK = 1
STAGES = 2
)toml";

constexpr const char* kGeometry = R"toml(
batch = [1, 3]
groups = [1, 3]
filter_h = [1, 2, 3]
filter_w = [1, 4]
stride_h = [1, 2, 3]
stride_w = [1, 4]
dilation_h = [1, 2, 3]
dilation_w = [1, 2]
pad_left_h = [0, 1, 4]
pad_left_w = [0, 2]
pad_right_h = [0, 3]
pad_right_w = [0, 1]
in_h = [1, 2, 7]
in_w = [1, 8, 11]
)toml";

// For the direct and patch schedules. Blocks take several tiles, some of which cross the image's
// edges, and in the data gradient some phases lack taps.
constexpr const char* kWindows = R"toml(
type = "f16"
batch = 3
filter_h = 3
filter_w = 2
stride_h = 2
stride_w = 2
dilation_w = { values = "2 if for_data else 1" }
pad_left_w = [0, 2]
in_h = 15
in_w = 15
in_layout = { values = "'NHWGC' if c % 2 == 0 else 'NGCHW'" }
out_layout = { values = "'NHWGK' if in_layout == 'NHWGC' else 'NGKHW'" }
)toml";

std::string conv_sweep(const std::string& problem, const std::string& top = "kernel = 'conv'") {
  return top + "\n[problem]\n" + problem + kOneConfig;
}

std::size_t distinct(const std::vector<Row>& rows, const std::string& parameter) {
  std::set<std::string> values;
  for (const Row& row : rows) values.insert(row[parameter].str());
  return values.size();
}

TEST_P(Contract, SampledConvConfigsPass) {
  write("sweep.toml", R"toml(kernel = "conv"
[problem]
type = ["f16", "bf16", "f32", "i8"]
spatial_dims = [2, 3]
groups = [1, 2]
c = [5, 48]
k = [3, 80]
stride_h = [1, 2]
)toml");
  const std::size_t trials = on_host() ? 2 : 100;
  const int seed = GetParam() == "host_wave64" ? 2 : 1;
  ASSERT_TRUE(
      exited(sweep("sweep.toml", "--timeout 1m --min-samples 1 --trials " + std::to_string(trials) +
                                     " --seed " + std::to_string(seed)),
             0));
  EXPECT_EQ(results().count(Status::pass), trials);
}

TEST_P(Contract, ConvPassesAtTheEdgesOfEveryDirection) {
  // On the host each direction has one type, and each wave size one width of copies.
  const bool wide = GetParam() == "host_wave32";
  const std::string narrowed = std::string("constraints = [\"") +
                               (wide ? "VECTOR_A == VECTOR_B == 16" : "VECTOR_A == VECTOR_B < 16") +
                               R"toml(", "not pointwise",
  "type == ('i8' if forward else 'f32' if for_data else 'bf16')"]
)toml";
  write("sweep.toml", conv_sweep(std::string(R"toml(
type = ["f16", "bf16", "f32", "i8"]
c = [1, 3, 16, 48]
k = [1, 6, 16, 48]
in_layout = ["NHWGC", "HWNGC", "GHNCW"]
filter_layout = ["GKYXC", "KYXGC", "YXCGK"]
out_layout = ["NHWGK", "GNHWK", "NGKHW"]
)toml") + kGeometry,
                                 (on_host() ? narrowed : "") + "kernel = 'conv'"));
  const std::size_t trials = on_host() ? 150 : 1000;
  ASSERT_TRUE(exited(sweep("sweep.toml", "--min-samples 1 --trials " + std::to_string(trials)), 0));
  // A filter that meets only padding gives zeros, which prove nothing.
  EXPECT_EQ(results().count(Status::pass) + results().count(Status::unchecked), trials);
  EXPECT_GT(results().count(Status::pass), trials / 2);
  EXPECT_EQ(distinct(rows(), "direction"), 3U);
}

TEST_P(Contract, ConvPassesInThreeDimensionsAndAsAPlainProduct) {
  // On the host, each wave size takes one of the two.
  const std::string filter = !on_host() ? "[1, 2]" : GetParam() == "host_wave32" ? "1" : "2";
  write("sweep.toml", conv_sweep("filter_h = " + filter + R"toml(
type = "f16"
spatial_dims = 3
groups = [1, 2]
c = 40
k = 8
stride_d = { values = "filter_h" }
dilation_d = [1, 3]
pad_right_d = 0
in_d = 9
in_h = 3
in_w = 4
)toml"));
  ASSERT_TRUE(exited(sweep("sweep.toml", "--min-samples 1"), 0));
  EXPECT_EQ(results().count(Status::pass), on_host() ? 12U : 24U);
}

TEST_P(Contract, TheDirectConvPassesInEveryDirection) {
  if (GetParam() == "host_wave64") GTEST_SKIP() << "it does not depend on the wave";
  write("sweep.toml", std::string("kernel = 'conv'\n[problem]") + kWindows + R"toml(
groups = 40
c = [1, 2]
k = 1
[tune]
SCHEDULE = "direct"
BLOCK_M = 32
BLOCK_N = 32
WAVE_M = 2
WAVE_N = 4
STAGES = 2
)toml");
  ASSERT_TRUE(exited(sweep("sweep.toml", "--min-samples 1"), 0));
  EXPECT_EQ(results().count(Status::pass), 12U);
}

TEST_P(Contract, ThePatchConvPassesInEveryDirection) {
  if (GetParam() == "host_wave32") GTEST_SKIP() << "the host emulates one matrix instruction";
  write("sweep.toml", std::string("kernel = 'conv'\n[problem]") + kWindows + R"toml(
groups = 2
c = [3, 24]
k = 40
[tune]
SCHEDULE = "patch"
BLOCK_M = 32
BLOCK_N = 32
WAVE_M = 32
STAGES = 2
)toml");
  const std::string backend = on_host() ? "host --arch gfx942" : GetParam();
  ASSERT_TRUE(exited(ksweep("run sweep.toml -o results.h5 --samples 1 --backend " + backend), 0));
  EXPECT_EQ(results().count(Status::pass), 12U);
}

TEST_P(Contract, ConvCopiesRunAlongTheRowsOfAFilter) {
  // On the host, each wave size takes one direction.
  const std::string directions = !on_host()                    ? "['forward', 'backward_weight']"
                                 : GetParam() == "host_wave32" ? "'forward'"
                                                               : "'backward_weight'";
  write("sweep.toml", conv_sweep("direction = " + directions + R"toml(
type = "f16"
batch = 16
c = 3
filter_h = 2
filter_w = [8, 14]
stride_w = { values = "filter_w" }
pad_left_w = 0
in_h = 5
in_w = 56
)toml",
                                 "kernel = 'conv'\nconstraints = ['min(VECTOR_A, VECTOR_B) > 2']"));
  ASSERT_TRUE(exited(sweep("sweep.toml", "--min-samples 1"), 0));
  EXPECT_EQ(results().count(Status::pass), on_host() ? 2U : 4U);
}

TEST_P(Contract, ConvWithOneCopyOfEightTermsDroppedIsCaught) {
  if (GetParam() == "host_wave64") GTEST_SKIP() << "the tolerance does not depend on the wave";
  std::filesystem::copy(builtin_family("conv").parent_path(), path("copy"));
  // Only the second group is hit, so a single group shows that the copy is otherwise right.
  edit("copy/gathering.h", "views.a.columns.size();", "views.a.columns.size() - 8 * group;");
  write("sweep.toml", conv_sweep(R"toml(
direction = ["forward", "backward_weight"]
type = "bf16"
batch = { values = "1 if forward else 100" }
groups = [1, 2]
c = { values = "512 if forward else 8" }
k = 8
pad_left_h = 0
pad_left_w = 0
in_h = 10
)toml",
                                 "kernel = 'copy/kernel.toml'"));
  ASSERT_TRUE(exited(sweep("sweep.toml", "--timeout 1m --min-samples 1"), 1));
  const std::vector<Row> all = rows();
  EXPECT_EQ(all.size(), 4U);
  for (const Row& row : all)
    EXPECT_TRUE(ended_as(row, row["groups"] == 2 ? Status::wrong : Status::pass));
}

}  // namespace
}  // namespace ksweep::test::conv_test
