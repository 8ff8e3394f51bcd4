#include "common/json/json.hpp"
#include "common/plan/planner.hpp"
#include "common/support/text.hpp"
#include "engine/load_sweep.hpp"
#include "orchestrator/space/default_configs.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::interop::t1_test {
namespace {

class T1 : public ::testing::Test {
 protected:
  T1() { folder_.write("add.cu", "__constant__ float k[4];\n__global__ void add() {}\n"); }

  Json& at(const std::string& pointer) { return root_[Json::json_pointer(pointer)]; }
  Json& kernel(const std::string& pointer) { return at("/KernelSpecification/" + pointer); }
  Json& block_values() { return at("/ConfigurationSpace/TuningParameters/0/Values"); }

  [[nodiscard]] Sweep read(RequiredPart need = RequiredPart::kernel) const {
    return load_sweep(folder_.write("add.json", root_.dump()), {}, need);
  }
  [[nodiscard]] std::string warnings() const { return join(read().warnings, "\n"); }

  [[nodiscard]] Plan plan() const {
    const Family family = read().family;
    const Trial trial = make_trial(family, {}, {64, 3});
    Planner planner(family, test_device());
    return std::get<Plan>(
        planner.plan(trial, orchestrator::DefaultConfigs(family, test_device()).of(trial)));
  }

  /// Restores the file afterwards.
  ::testing::AssertionResult refuses(const std::string& pointer, const Json& value,
                                     const std::string& message) {
    const Json before = root_;
    at(pointer) = value;
    const auto result = fails_with(message, [&] { static_cast<void>(plan()); });
    root_ = before;
    return result;
  }

  Folder folder_;
  Json root_ = Json::parse(R"json({
    "ConfigurationSpace": {
      "TuningParameters": [
        {"Name": "block", "Type": "int", "Values": "[32, 64, 128]", "Default": 128},
        {"Name": "tile", "Type": "uint", "Values": "list(range(1, 5))"}],
      "Conditions": [{"Expression": "block * tile <= 256", "Parameters": ["block"]}]},
    "KernelSpecification": {
      "Language": "CUDA", "KernelName": "add", "KernelFile": "add.cu",
      "LocalSize": {"X": "block"}, "GlobalSize": {"X": "1000 / tile", "Y": "7"},
      "Arguments": [
        {"Name": "y", "Type": "float", "MemoryType": "Vector", "Size": 1000},
        {"Name": "x", "Type": "float4", "MemoryType": "Vector", "AccessType": "ReadOnly",
         "Size": "10 * max( tile ) + min(block)", "FillType": "Random", "FillValue": 20},
        {"Name": "n", "Type": "int32", "MemoryType": "Scalar", "FillValue": 1000}]}})json");
};

TEST_F(T1, ValuesArePythonLists) {
  for (const auto& [text, values] : std::initializer_list<std::pair<Json, std::string>>{
           {"[1, 2] + list(range(32, 96+1, 32))", "[1, 2, 32, 64, 96]"},
           {"[2**i for i in range(0, 4)]", "[1, 2, 4, 8]"},
           {"[True, false]", "[true, false]"},
           {"['float', \"half\"]", "['float', 'half']"},
           {"16", "[16]"},
           {{8, 4}, "[8, 4]"}}) {
    block_values() = text;
    EXPECT_EQ(std::get<Expression>(read(RequiredPart::space).domains[0]).text(), values);
  }
}

TEST_F(T1, GlobalSizeCountsBlocksOrThreads) {
  EXPECT_EQ(plan().kernel.launches[0].grid, (Extent{333, 7, 1}));
  EXPECT_EQ(plan().kernel.launches[0].block, (Extent{64, 1, 1}));
  kernel("GlobalSizeType") = "OpenCL";
  EXPECT_EQ(plan().kernel.launches[0].grid, (Extent{6, 7, 1}));
}

TEST_F(T1, ProblemSizeIsDividedAsKernelTunerDoes) {
  kernel("ProblemSize") = {1000, 50, 3};
  kernel("LocalSize/Y") = "4";
  kernel("GridDivX") = {"block", "tile"};
  kernel("GridDivY") = Json::array();
  kernel("Arguments/0/Size") = "ProblemSize[0] * ProblemSize[1] / 4";
  EXPECT_EQ(plan().kernel.launches[0].grid, (Extent{6, 13, 3}));
  EXPECT_EQ(plan().kernel.buffers[0].elements(), 12500);
  EXPECT_TRUE(contains(warnings(), "these keys are not used: GlobalSize"));
  kernel("ProblemSize") = 1000;
  kernel("Arguments/0/Size") = "ProblemSize";
  EXPECT_EQ(plan().kernel.launches[0].grid, (Extent{6, 1, 1}));
  EXPECT_EQ(plan().kernel.buffers[0].elements(), 1000);
}

TEST_F(T1, ArgumentsBecomeBuffersValuesAndSharedMemory) {
  kernel("SharedMemory") = 100;
  kernel("Arguments/3") = {{"Type", "double"}, {"MemoryType", "Local"}, {"Size", "block"}};
  kernel("Arguments/4") = {{"Name", "k"}, {"Type", "float"}, {"MemoryType", "Symbol"}, {"Size", 4}};
  const Program program = plan().kernel;
  EXPECT_EQ(program.launches[0].arguments.size(), 3U);
  EXPECT_EQ(program.launches[0].shared_bytes, 100 + (64 * 8));
  EXPECT_EQ(program.buffers[0].role, Role::inout);
  EXPECT_EQ(program.buffers[1].role, Role::in);
  EXPECT_EQ(program.buffers[1].elements(), 72 * 4);
  EXPECT_EQ(program.buffers[1].init_range, (std::array{0.0, 20.0}));
  EXPECT_EQ(program.buffers[2].symbol, "k");
}

TEST_F(T1, TheReferenceIsTheDefaultConfigWhichIsNamed) {
  EXPECT_EQ(plan().reference.launches[0].block[0], 128);
  EXPECT_TRUE(contains(warnings(), "compared with the default config's: block=128 tile=1"));
  at("/ConfigurationSpace/TuningParameters/1/Default") = 4;
  EXPECT_EQ(plan().reference.launches[0].grid[0], 1000);
  EXPECT_TRUE(contains(warnings(), "As block=128 tile=4 breaks a Condition"));
}

TEST_F(T1, SearchAndBudgetSetTheOptions) {
  at("/Search/Name") = "Random";
  at("/Budget") = Json::parse(R"([{"Type": "ConfigurationCount", "BudgetValue": 10.0},
                                  {"Type": "TuningDuration", "BudgetValue": 1.5}])");
  EXPECT_EQ(read().options.strategy, "random");
  EXPECT_EQ(read().options.trials, 10);
  EXPECT_EQ(read().options.time_s, 1.5);
  at("/Budget") = {{"Type", "ConfigurationCount"}, {"BudgetValue", 3}};
  EXPECT_EQ(read().options.trials, 3);
}

TEST_F(T1, UnusedKeysAreNamed) {
  at("/Search") = {{"Name", "MCMC"}, {"Attributes", {{{"Name", "a"}, {"Value", 1}}}}};
  at("/Budget") = {{"Type", "ConfigurationFraction"}, {"BudgetValue", 0.5}};
  at("/ConfigurationSpace/TuningParameters/0/Default") = 5;
  kernel("Profiling") = true;
  kernel("CompilerOptions") = {"-std=c++11", "-arch sm_70", "-use_fast_math", "-D", "A=1", ""};
  kernel("Arguments/1/RandomSeed") = 3;
  kernel("Arguments/1/MemType") = "Constant";
  for (const char* part :
       {"the Search MCMC", "Attributes", "ConfigurationFraction", "the Default of block",
        "Profiling", "-std=c++11", "-arch=sm_70", "-use_fast_math goes only to the cuda",
        "RandomSeed", "no __constant__ variable 'x'"})
    EXPECT_TRUE(contains(warnings(), part));
  std::vector<std::string> flags;
  const Sweep sweep = read();
  for (const CompilerFlag& flag : sweep.family.implementation.flags)
    flags.push_back(flag.backend + " " + flag.text.constant().value_or(""));
  EXPECT_EQ(flags, (std::vector<std::string>{"cuda -use_fast_math", "cuda -DA=1", "hip -DA=1",
                                             "host -DA=1"}));
}

TEST_F(T1, WhatCannotRunIsRefusedByName) {
  const std::string kernel = "/KernelSpecification/";
  const std::string x = kernel + "Arguments/1/";
  EXPECT_TRUE(refuses(kernel + "Language", "OpenCL", "the Language OpenCL is not supported"));
  EXPECT_TRUE(refuses(kernel + "GlobalSizeType", "Metal", "the GlobalSizeType Metal is not"));
  EXPECT_TRUE(refuses(kernel + "KernelName", "sub", "add.cu has no kernel 'sub'"));
  EXPECT_TRUE(refuses(kernel + "KernelName", "sub<int>", "add.cu has no kernel 'sub<int>'"));
  EXPECT_TRUE(refuses(kernel + "KernelFile", "gone.cu", "gone.cu: cannot read"));
  EXPECT_TRUE(refuses(kernel + "LocalSize/X", "width", "LocalSize: in \"width\": unknown name"));
  EXPECT_TRUE(refuses(kernel + "Arguments/0/AccessType", "ReadOnly", "no argument is an output"));
  EXPECT_TRUE(refuses(kernel + "Arguments/2/Type", "float2", "n: a Scalar of this Type is not"));
  EXPECT_TRUE(refuses(x + "Type", "custom", "the argument x: the Type custom is not supported"));
  EXPECT_TRUE(refuses(x + "Type", "float32", "the Type float32 is not supported"));
  EXPECT_TRUE(refuses(x + "FillType", "Script", "the FillType Script is not supported"));
  EXPECT_TRUE(refuses(x + "FillType", "BinaryHDF", "the FillType BinaryHDF is not supported"));
  EXPECT_TRUE(refuses(x + "MemType", "Texture", "the MemType Texture is not supported"));
  EXPECT_TRUE(refuses(x + "MemoryType", "Symbol", "no __constant__ variable 'x'"));
  EXPECT_TRUE(refuses(x + "Size", "8 * tile", "write max(tile)"));
  EXPECT_TRUE(refuses(x + "Size", nullptr, "the argument x: 'Size' is missing"));
  EXPECT_TRUE(refuses("/ConfigurationSpace/Conditions/0/Expression", "depth > 1",
                      "add.json: Conditions: in \"depth > 1\": unknown name 'depth'"));
  EXPECT_TRUE(refuses("/ConfigurationSpace/TuningParameters/0/Values", "[1 // 0]",
                      "the Values of block: division by zero"));
}

TEST_F(T1, AFileThatCannotRunStillGivesItsSpace) {
  kernel("Language") = "OpenCL";
  at("/BenchmarkConfig/MOST") = 100;
  at("/ConfigurationSpace/Conditions/0/Expression") = "block <= MOST";
  EXPECT_EQ(read(RequiredPart::space).constraints.at(0).text(), "block <= MOST");
}

TEST_F(T1, ASweepFileMayNameIt) {
  static_cast<void>(read());
  const Sweep sweep =
      load_sweep(folder_.write("sweep.toml", "kernel = 'add.json'\n[tune]\ntile = [7]\n"), {});
  const Sweep restored = restore_sweep(sweep.family.files, sweep.inputs);
  EXPECT_EQ(std::get<Expression>(restored.domains[1]).text(), "[7]");
}

}  // namespace
}  // namespace ksweep::interop::t1_test
