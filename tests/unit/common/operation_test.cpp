// Manifests that name an operation and give only an implementation.

#include "common/manifest/family_version.hpp"
#include "common/manifest/headers.hpp"
#include "common/manifest/manifest.hpp"
#include "common/plan/planner.hpp"
#include "common/support/text.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::operation_test {
namespace {

constexpr const char* kOperation = R"(name = "scaling"
flops = "n * rows"
specialize = ["WIDE"]
constraints = ["n >= 1"]
[problem]
n = [8, 16]
rows = 1
factor = 2.0
[shrink]
rows = { min = 1, max = 9 }
[derived]
WIDE = "n > 8"
last_row = "rows - 1"
[buffers.x]
type = "f32"
role = "inout"
size = "n * rows"
[[reference]]
source = "plain.hip"
entry = "plain"
grid = [1]
block = [1]
args = ["x"]
)";

constexpr const char* kKernel = R"(
[tune]
BLOCK = [32, 64]
[[launch]]
entry = "fast"
grid = [1]
block = ["BLOCK"]
args = ["x"]
)";

class Operations : public ::testing::Test {
 protected:
  Operations() {
    std::filesystem::create_directory(folder_ / "scaling");
    write_file(folder_ / "scaling/operation.toml", kOperation);
    write_file(folder_ / "scaling/plain.hip", "#include \"shape.h\"\nvoid plain();\n");
    write_file(folder_ / "scaling/shape.h", "struct Shape;\n");
    write_file(folder_ / "fast.hip", "#include \"shape.h\"\nvoid fast();\n");
  }

  Family load(const std::string& text) {
    write_file(folder_ / "kernel.toml", "name = 'mine'\noperation = 'scaling'\n" + text);
    return load_family(folder_ / "kernel.toml");
  }
  Family kernel(const std::string& more = "") {
    return load("source = 'fast.hip'\n" + more + kKernel);
  }

  std::string error_of(const std::string& more) try {
    kernel(more);
    return "no error";
  } catch (const Error& error) {
    return error.what();
  }

  Folder folder_;
};

TEST_F(Operations, AKernelGetsTheProblemsBuffersAndReferenceAndIsStoredWithThem) {
  const FamilyFiles files = kernel("constraints = 'BLOCK > n'\n").files;
  std::filesystem::remove_all(folder_ / "scaling");
  const Family family = parse_family(files);
  EXPECT_EQ(family.name, "mine");
  EXPECT_EQ(family.operation.name, "scaling");
  EXPECT_EQ(names_of(family.parameters), "n, rows, factor, BLOCK");
  EXPECT_EQ(family.constraints.size(), 2U);

  const Trial trial = make_trial(family, {16, 3, 2.0}, {64});
  DeviceFacts device;
  device.max_block_size = device.memory_bytes = 1024;
  const Plan plan = std::get<Plan>(Planner(family, device).plan(trial, {32}));
  EXPECT_EQ(plan.flops, 48);
  ASSERT_EQ(plan.binaries.size(), 2U);
  // Neither source gets the other's macros, which could clash with its names.
  EXPECT_EQ(plan.binaries[0].preamble, "#define BLOCK 64\n");
  EXPECT_EQ(plan.binaries[1].preamble, "#define WIDE 1\n");
  for (const BinarySpec& binary : plan.binaries)
    EXPECT_TRUE(contains(all_code(files, files.sources.at(binary.source), {}).value_or(""),
                         "struct Shape;"));
}

TEST_F(Operations, AKernelCannotChangeWhatIsComputed) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"flops = 1\n", "kernel.toml:4: 'flops' comes from the operation"},
           {"[[reference]]\nentry = 'fast'\n", "'reference' comes from the operation"},
           {"[problem]\nm = 1\n", "scaling has no problem parameter 'm'; it has n, rows, factor"},
           {"[buffers.x]\nrole = 'inout'\n", "gives the inputs and outputs (x); add only scratch"},
           {"[buffers.x]\nrole = 'scratch'\n", "has 'x' already, at operation scaling:14"},
           {"[derived]\nWIDE = 1\n", "has 'WIDE' already"},
           {"parameters = ['n']\n", "unknown key 'parameters'"}})
    EXPECT_TRUE(contains(error_of(text), cause));
}

TEST_F(Operations, AKernelMayChooseOtherValuesOfTheSameKind) {
  const Parameter factor = kernel("[problem]\nfactor = 3\n").parameters.at(2);
  EXPECT_EQ(factor.kind, ValueKind::real);
  EXPECT_TRUE(factor.default_domain);
  EXPECT_TRUE(contains(error_of("[problem]\nfactor = 'big'\n"), "factor takes numbers"));
}

TEST_F(Operations, ACommandTakesTheListedParametersAndNoReference) {
  const std::string command = "[problem]\nextra = 1\n[command.run]\nargs = ['true']\n";
  EXPECT_EQ(names_of(load(command).parameters), "n, rows, factor, extra");
  const Family family = load("parameters = ['n', 'rows']\n" + command);
  EXPECT_EQ(names_of(family.parameters), "n, rows, extra");
  EXPECT_TRUE(family.operation.flops);
  EXPECT_TRUE(family.operation.references.empty());
  EXPECT_EQ(names_of(load("parameters = ['n']\nflops = 'n'\n" + command).derived), "WIDE");
  EXPECT_THROW(load("parameters = ['m']\n" + command), Error);
}

TEST_F(Operations, AChangeOfTheOperationIsAChangeOfTheFamilyButACommentIsNot) {
  const std::uint64_t version = family_version(kernel().files);
  write_file(folder_ / "scaling/operation.toml", std::string("# A remark.\n") + kOperation);
  EXPECT_EQ(family_version(kernel("[problem]\nn = 32\n").files), version);
  std::string changed = kOperation;
  changed.replace(changed.find("n > 8"), 5, "n > 9");
  write_file(folder_ / "scaling/operation.toml", changed);
  EXPECT_NE(family_version(kernel().files), version);
}

TEST_F(Operations, AnUnknownOneIsRefusedWithTheBuiltInNames) {
  std::filesystem::remove_all(folder_ / "scaling");
  EXPECT_TRUE(
      contains(error_of(""),
               "no built-in operation of that name; there are attention, conv, gemm, scaled_gemm"));
}

}  // namespace
}  // namespace ksweep::operation_test
