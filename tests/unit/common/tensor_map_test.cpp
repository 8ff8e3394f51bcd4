#include "common/plan/planner.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::tensor_map_test {
namespace {

constexpr const char* kManifest = R"toml(name = "scale"
source = "scale.hip"
problem.n = 1000
tune.ROWS = 8
[buffers]
x = { type = "f16", role = "in", shape = [1, 30, "n"], strides = [7, "n + 8", 1] }
y = { type = "f16", role = "out", size = "n" }
[tensor_maps.boxes]
buffer = "x"
box = [1, "ROWS", 64]
swizzle = 128
[[launch]]
entry = "scale"
grid = [1]
block = [1]
args = ["y", "boxes"]
[[reference]]
entry = "plain"
grid = [1]
block = [1]
args = ["y", "x"]
)toml";

std::variant<Plan, Refusal> planned(const std::string& from, const std::string& to,
                                    const std::string& arch = "sm_90") {
  const Family family = family_of(replaced(kManifest, from, to));
  return Planner(family, facts_of_architecture(arch)).plan(make_trial(family, {1000}, {8}), {8});
}

TensorMap map_with(const std::string& from, const std::string& to) {
  return std::get<TensorMap>(
      std::get<Plan>(planned(from, to)).kernel.launches.at(0).arguments.at(1));
}

TEST(TensorMap, TakesTheBuffersAxesUnlessItHasItsOwn) {
  const TensorMap map = map_with("", "");
  EXPECT_EQ(map.element_bytes, 2);
  EXPECT_EQ(map.axes.at(1).size, 30);
  EXPECT_EQ(map.axes.at(1).stride, 1008);
  EXPECT_EQ(map.box, (std::vector<std::int64_t>{1, 8, 64}));
  EXPECT_EQ(map.swizzle_bytes, 128);
  EXPECT_EQ(map_with("swizzle", "shape = [2, 3, 64]\nswizzle").axes.at(0).stride, 192);
}

TEST(TensorMap, OneThatTheDeviceCannotTakeMakesTheTrialInvalid) {
  for (const auto& [from, to, reason] : std::vector<std::array<std::string, 3>>{
           {"n + 8", "n + 4", "a stride of 2008 bytes"},
           {"\", 1] }", "\", 2] }", "its last axis must have the stride 1"},
           {"\"ROWS\", 64", "257, 64", "a side of its box is 257"},
           {"\"ROWS\", 64", "8, 4", "lines of 8 bytes"},
           {"swizzle = 128", "swizzle = 64", "lines of 128 bytes"},
           {"swizzle = 128", "swizzle = 256", "its swizzle is 256"}}) {
    const auto refusal = std::get<Refusal>(planned(from, to));
    EXPECT_EQ(refusal.status, Status::invalid);
    EXPECT_TRUE(contains(refusal.message, reason));
  }
  EXPECT_TRUE(contains(std::get<Refusal>(planned("", "", "gfx942")).message, "from sm_90"));
}

TEST(TensorMap, RoundsOnlyF32ToTf32) {
  const std::string rounding = "round_to_tf32 = 'n > 1'\nswizzle";
  EXPECT_FALSE(map_with("", "").rounds_to_tf32);
  EXPECT_TRUE(fails_with("only a buffer of f32", [&] { planned("swizzle", rounding); }));
  const Family family = family_of(replaced(
      replaced(replaced(kManifest, "swizzle", rounding), "\"f16\"", "\"f32\""), ", 64]", ", 32]"));
  const auto plan = std::get<Plan>(
      Planner(family, facts_of_architecture("sm_90")).plan(make_trial(family, {1000}, {8}), {8}));
  EXPECT_TRUE(std::get<TensorMap>(plan.kernel.launches.at(0).arguments.at(1)).rounds_to_tf32);
}

constexpr const char* kBox = "box = [1, \"ROWS\", 64]";

std::string windows(const std::string& keys) { return "box = [1024, 64]\n" + keys; }

TEST(TensorMap, OneOfWindowsHasCornersAndSteps) {
  const auto corners_with = [](const std::string& keys) {
    const auto [lower, upper, step] = map_with(kBox, windows(keys)).windows.at(0);
    return std::vector{lower, upper, step};
  };
  EXPECT_EQ(corners_with("lower_corner = ['-ROWS']\nupper_corner = [2]"),
            (std::vector<std::int64_t>{-8, 2, 1}));
  EXPECT_EQ(corners_with("lower_corner = [-32768]\nupper_corner = [32767]\nsteps = [8]"),
            (std::vector<std::int64_t>{-32768, 32767, 8}));
}

TEST(TensorMap, WindowsThatTheDeviceCannotWalkMakeTheTrialInvalid) {
  for (const auto& [keys, reason] : std::vector<std::array<std::string, 2>>{
           {"lower_corner = [0]\nupper_corner = [0]\nsteps = [9]", "a step is 9"},
           {"lower_corner = [10]\nupper_corner = [-20]", "leave no window"},
           {"shape = [2, 3, 3, 64]\nlower_corner = [0, 0]\nupper_corner = [0, 128]", "-128 to 127"},
           {"shape = [2, 3, 3, 3, 64]\nlower_corner = [-17, 0, 0]\nupper_corner = [0, 0, 0]",
            "a corner is -17, and may be -16 to 15"}}) {
    EXPECT_TRUE(contains(std::get<Refusal>(planned(kBox, windows(keys))).message, reason));
  }
}

TEST(TensorMap, AMistakeInTheManifestIsNamed) {
  EXPECT_TRUE(
      fails_with("must be one of x, y", [] { planned("buffer = \"x\"", "buffer = \"z\""); }));
  EXPECT_TRUE(fails_with("for each axis", [] { planned("box = [1, ", "box = ["); }));
  EXPECT_TRUE(fails_with("upper_corner", [] { planned(kBox, windows("lower_corner = [0]")); }));
  EXPECT_TRUE(fails_with("between the images and the channels",
                         [] { planned(kBox, windows("lower_corner = [0, 0]")); }));
  EXPECT_TRUE(fails_with("[windows, channels]", [] {
    planned("swizzle", "lower_corner = [0]\nupper_corner = [0]\nswizzle");
  }));
  EXPECT_TRUE(fails_with("a buffer too", [] { planned("maps.boxes", "maps.y"); }));
  EXPECT_TRUE(
      fails_with("x is absent", [] { planned("role = \"in\"", "role = \"in\", when = false"); }));
}

}  // namespace
}  // namespace ksweep::tensor_map_test
