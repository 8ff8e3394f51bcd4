// The keys that serve defaults, analyses, libraries and given data.

#include "common/family/elements.hpp"
#include "common/manifest/source_text.hpp"
#include "common/plan/planner.hpp"
#include "common/sweep/sweep.hpp"
#include "orchestrator/space/default_configs.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::manifest_keys_test {
namespace {

constexpr const char* kManifest = R"toml(name = "scale"
source = "scale.hip"
constraints = ["BLOCK * ROWS <= n"]
[problem]
n = [128, 512]
[tune]
BLOCK = [32, 64, 128]
ROWS = [1, 2, 4]
[buffers]
x = { type = "i16", role = "in", size = 4 }
y = { type = "f32", role = "out", size = "n" }
[[launch]]
entry = "scale"
grid = 1
block = "BLOCK"
args = ["y", "x"]
[[reference]]
entry = "plain"
grid = 1
block = 1
args = ["y", "x"]
)toml";

Family family_with(const std::string& from, const std::string& to) {
  return family_of(replaced(kManifest, from, to));
}

Plan plan_of(const Family& family) {
  Planner planner(family, test_device());
  return std::get<Plan>(planner.plan(make_trial(family, {128}, {32, 1}), {32, 1}));
}

TEST(ManifestKeys, TheDefaultConfigIsTheFirstValidOneWithPreferredValuesFirst) {
  const Family family = family_with(
      "[buffers]", "[default]\nBLOCK = { values = 'n // 2' }\nROWS = [4, 2]\n[buffers]");
  orchestrator::DefaultConfigs configs(family, test_device());
  EXPECT_EQ(configs.default_config({128}), (Point{64, 2}));
  EXPECT_TRUE(fails_with("[default] is for the parameters of [tune]",
                         [] { family_with("[buffers]", "[default]\nn = 128\n[buffers]"); }));
}

TEST(ManifestKeys, SizesAndBaselinesAreRead) {
  const Family family = family_with("[problem]", "sizes = 'n'\nbaselines = ['a', 'b']\n[problem]");
  EXPECT_EQ(family.operation.sizes, std::vector{family.slot_of("n")});
  EXPECT_EQ(family.operation.baselines, (Texts{"a", "b"}));
  EXPECT_TRUE(
      fails_with("unknown name 'm'", [] { family_with("[problem]", "sizes = 'm'\n[problem]"); }));
}

TEST(ManifestKeys, ARecordedFamilyHasNoKernel) {
  const Family family = family_of("name = 'old'\nrecorded_by = 'a tool'\n[tune]\nA = [1]\n");
  EXPECT_TRUE(fails_with("no kernel to run", [&] { require_kernel(family); }));
}

TEST(ManifestKeys, ALibraryStandsInForAKernel) {
  const Plan plan = plan_of(family_with("grid = 1\nblock = \"BLOCK\"", "library = 'cublaslt'"));
  EXPECT_EQ(plan.kernel.launches[0].library, "cublaslt");
  EXPECT_EQ(plan.kernel_binaries, 0U);
  EXPECT_TRUE(fails_with("unknown key 'grid'",
                         [] { family_with("block = \"BLOCK\"", "library = 'cublaslt'"); }));
}

TEST(ManifestKeys, ElementsComeFromAFormulaOfTheIndex) {
  EXPECT_EQ(make_elements(ElementType::i16, element_formula("255.5 + i", "here"), 0, 2),
            std::string("\xff\0\0\1", 4));
  const auto plan_with = [](const std::string& init) {
    plan_of(family_with("size = 4", "size = 4, init = " + init));
  };
  EXPECT_TRUE(fails_with("with i=3: 60000 does not fit in i16",
                         [&] { plan_with("{ element = '20000 * i' }"); }));
  EXPECT_TRUE(fails_with("unknown name 'n'", [&] { plan_with("{ element = 'n' }"); }));
}

TEST(ManifestKeys, ASymbolIsAConstantThatALoaderCanFind) {
  EXPECT_TRUE(may_define_constant("__constant__ float a[2],\n  w[3];", "w"));
  EXPECT_TRUE(may_define_constant("#define C __constant__\nC float w[3];", "w"));
  for (const char* source :
       {"static __constant__ float w[3];", "__device__ float w[3];",
        "__constant__ float ww[3]; // w", "__constant__ int a; void f(int w);"})
    EXPECT_FALSE(may_define_constant(source, "w")) << source;
  EXPECT_TRUE(fails_with("has no __constant__ variable 'w'",
                         [] { family_with("size = 4", "size = 4, symbol = 'w'"); }));
}

}  // namespace
}  // namespace ksweep::manifest_keys_test
