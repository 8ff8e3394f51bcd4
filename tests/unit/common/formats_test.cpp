#include <algorithm>

#include "common/family/domain_values.hpp"
#include "common/manifest/manifest.hpp"
#include "common/support/text.hpp"
#include "engine/load_sweep.hpp"
#include "interop/problems/problem_list.hpp"
#include "tests/unit/fixtures.hpp"
#include "tests/unit/interop/listed.hpp"

namespace ksweep::formats_test {
namespace {

// The tests name its line numbers.
constexpr const char* kManifest = R"toml(name = "scale"
source = "scale.hip"
constraints = ["BLOCK <= n"]
[problem]
n = [256, 512]
alpha = [1, 0.5]
[tune]
UNROLL = { min = 1, max = 4 }
BLOCK = [64, 128]
[buffers]
x = { type = "f32", role = "in", size = "n" }
y = { type = "f32", role = "out", size = "n" }
[[launch]]
entry = "scale"
grid = ["n // BLOCK"]
block = ["BLOCK"]
args = ["x", "y", "i32(n)"]
[[reference]]
entry = "plain"
grid = [1]
block = [1]
args = ["x", "y"]
)toml";

class Inputs : public ::testing::Test {
 public:
  Inputs() {
    folder.write("kernel.toml", kManifest);
    folder.write("scale.hip", "void scale(); void plain();  // not_here\n");
  }
  // NOLINTBEGIN(modernize-use-nodiscard): some calls are only meant to throw.
  Family family(const std::string& text) const {
    return load_family(folder.write("kernel.toml", text));
  }
  Sweep sweep(const std::string& text, const std::vector<NamedText>& given = {}) const {
    return load_sweep(folder.write("sweep.toml", "kernel = 'kernel.toml'\n" + text), given);
  }
  // NOLINTEND(modernize-use-nodiscard)

  Folder folder;
};
using Manifest = Inputs;
using SweepFile = Inputs;

Point values_of(const Sweep& sweep, const std::string& name) {
  const std::size_t index = sweep.family.parameter_index(name);
  Scope scope(sweep.family, test_device());
  const DomainValues choices(sweep.family.parameters[index], sweep.domains[index], scope);
  Point values;
  for (std::uint64_t i = 0; i < choices.size(); ++i) values.push_back(choices.at(i));
  return values;
}

TEST_F(Manifest, ParametersKeepTheFilesOrder) {
  const Family read = family(kManifest);
  EXPECT_EQ(names_of(read.parameters), "n, alpha, UNROLL, BLOCK");
  EXPECT_EQ(read.problem_size, 2U);
  EXPECT_EQ(read.parameters[1].kind, ValueKind::real);
}

TEST_F(Manifest, AByteOrderMarkAndCarriageReturnsChangeNothing) {
  std::string text = "\xef\xbb\xbf";
  for (const char c : std::string(kManifest)) text += c == '\n' ? "\r\n" : std::string(1, c);
  EXPECT_EQ(family(text).files.manifest.text, kManifest);
}

TEST_F(Manifest, IsReadAgainWithoutItsFiles) {
  const FamilyFiles files = family(kManifest).files;
  std::filesystem::remove(folder / "scale.hip");
  EXPECT_EQ(parse_family(files).files.sources, files.sources);
}

TEST_F(Manifest, AMistakeNamesTheFileTheLineAndTheCause) {
  struct Mistake {
    const char *from, *to, *message;
  };
  for (const Mistake& mistake : std::initializer_list<Mistake>{
           {"[256, 512]", "256 512", "5: not valid TOML"},
           {"constraints", "constrains", "3: unknown key 'constrains'"},
           {"name = \"scale\"", "", "1: the file needs the key 'name'"},
           {"\"scale\"", "\"a/b\"", "1: a family's name is made of"},
           {"\"scale\"", "3", "1: 'name' must be text in quotes, not 3"},
           {"BLOCK <= n", "BLOCK <=", "3: in \"BLOCK <=\": a value is missing"},
           {"BLOCK <= n", "BLOK", "3: in \"BLOK\": unknown name 'BLOK'; there are n, alpha"},
           {"BLOCK <= n", "device.warp", "3: in \"device.warp\": unknown name 'device.warp'"},
           {"constraints", "specialize", "3: unknown name"},
           {"constraints", "include_dirs", "3: there is no folder"},
           {"constraints", "options = ['-Ifoo']\nconstraints", "3: name header folders under"},
           {"[256, 512]", "[]", "5: n has no values"},
           {"[256, 512]", "[256, 'x']", "5: n takes text, not 256"},
           {"[1, 0.5]", "nan", "6: 'alpha' must be a finite number"},
           {"alpha", "status", "6: 'status' is a result column"},
           {"alpha", "a-b", "6: 'a-b' is not a C identifier"},
           {"UNROLL", "n", "8: 'n' is already a parameter"},
           {"max = 4", "max = 0", "8: the range of UNROLL is empty"},
           {"max = 4", "max = 4.5", "8: a range is of integers"},
           {"max = 4", "max = 'BLOCK'", "8: the values of UNROLL depend on BLOCK"},
           {"f32", "float", "11: 'float' is neither a parameter nor one of f16"},
           {"\"in\"", "\"input\"", "11: 'input' is neither a parameter nor one of in, out"},
           {"size = \"n\"", "size = 1, shape = [1]", "11: give 'size' or 'shape', not both"},
           {"size = \"n\"", "shape = [1, 2], strides = [1]", "11: give one stride for each axis"},
           {"\"out\"", "\"in\"", "10: no buffer has the role out or inout"},
           {"block = [\"BLOCK\"]", "", "13: 'launch' needs the key 'block'"},
           {"i32(n)", "n", "17: the argument 'n' is neither a buffer (x, y) nor a typed value"},
           {"plain", "not_here", "19: scale.hip has no kernel 'not_here'"},
           {"[1]", "[1, 1, 1, 1]", "20: 'grid' takes 1 to 3 values, not 4"}}) {
    EXPECT_TRUE(fails_with(std::string("/kernel.toml:") + mistake.message,
                           [&] { family(replaced(kManifest, mistake.from, mistake.to)); }));
  }
}

TEST_F(Manifest, AMissingSourceIsNamedWithItsLine) {
  const auto read = [&] { family(replaced(kManifest, "scale.hip", "gone.hip")); };
  EXPECT_TRUE(fails_with("kernel.toml:2: ", read));
  EXPECT_TRUE(fails_with("gone.hip", read));
}

TEST_F(SweepFile, NarrowsTheFamilyAndSetsOptions) {
  const Sweep read = sweep(
      "constraints = ['n > 1']\n[tune]\nBLOCK = { min = 8, max = 30, step = 8 }\n"
      "[run]\ntrials = 5\ntime = '2m'\nper_problem = true");
  EXPECT_EQ(values_of(read, "BLOCK"), (Point{8, 16, 24}));
  EXPECT_EQ(values_of(read, "n"), (Point{256, 512}));
  EXPECT_EQ(read.constraints.size(), 2U);
  EXPECT_EQ(read.options.trials, 5);
  EXPECT_EQ(read.options.time_s, 120);
  EXPECT_TRUE(read.options.per_problem);
}

TEST_F(SweepFile, TheCommandLineWins) {
  const Sweep read =
      sweep("[tune]\nBLOCK = 8\n[run]\nseed = 1", {{"seed", "2"}, {"set", "BLOCK=32, 16, 32"}});
  EXPECT_EQ(read.options.seed, 2);
  EXPECT_EQ(values_of(read, "BLOCK"), (Point{32, 16}));
}

TEST_F(SweepFile, ALimitMakesRandomTheDefaultStrategy) {
  EXPECT_EQ(sweep("").options.strategy, "grid");
  EXPECT_EQ(sweep("[run]\ntrials = 3").options.strategy, "random");
  EXPECT_EQ(sweep("", {{"time", "1h"}}).options.strategy, "random");
}

TEST_F(SweepFile, AMistakeNamesTheFileTheLineAndTheCause) {
  for (const auto& mistake :
       std::vector<NamedText>{{"[tunes]", "2: unknown key 'tunes'"},
                              {"constraints = ['m']", "2: in \"m\": unknown name 'm'"},
                              {"[tune]\nTILE = 1", "3: family 'scale' has no parameter 'TILE'"},
                              {"[tune]\nn = 1", "3: n belongs under [problem]"},
                              {"[tune]\nBLOCK = ['x']", "3: BLOCK takes integers, not 'x'"},
                              {"[run]\ntrails = 1", "3: unknown key 'trails' in 'run'"},
                              {"[run]\ntrials = 0", "3: trials: expected a whole number from 1 up"},
                              {"[run]\ntime = 'soon'", "3: time: 'soon' is not a duration"},
                              {"[run]\nstrategy = 'best'", "3: strategy: "},
                              {"[run]\nproblems = 'gone.txt'", "3: problems: "}}) {
    EXPECT_TRUE(fails_with("/sweep.toml:" + mistake.text, [&] { sweep(mistake.name); }));
  }
}

TEST_F(SweepFile, ReadsAlikeHoweverItIsSavedOrSaysWhatToRetype) {
  const Path saved = folder.write(
      "saved.toml", "\xef\xbb\xbf\r\n  kernel='kernel.toml' \r\n\r\n[ tune ]\r\tBLOCK = [8, 16,]");
  EXPECT_EQ(values_of(load_sweep(saved, {}), "BLOCK"), (Point{8, 16}));
  for (const auto& mistake : std::vector<NamedText>{{"a =\u00a01", "non-breaking space"},
                                                    {"a = \u201cb\u201d", "curly quotes"},
                                                    {"a = [1; 2]", "not semicolons"},
                                                    {"My sweep", "must start with #"},
                                                    {"[Tune]", "unknown key 'Tune'; there are"},
                                                    {"tune.block = 1", "it has n, alpha"}}) {
    EXPECT_TRUE(fails_with(mistake.text, [&] { sweep(mistake.name); }));
  }
}

TEST_F(SweepFile, PastItsLimitsItIsRefused) {
  std::string key = "a";
  for (int i = 0; i < 100'000; ++i) key += ".'=,'";
  for (const std::string& text : {key + " = 1", "a = " + std::string(33, '[')}) {
    EXPECT_TRUE(
        fails_with("sweep.toml:2: keys or values are nested more than 32", [&] { sweep(text); }));
  }
  EXPECT_TRUE(fails_with("at most 4 MiB", [&] { sweep(std::string(std::size_t{4} << 20U, ' ')); }));
  const std::string many = std::string(40, '.') + std::string(40, '[');
  EXPECT_EQ(sweep("# " + many + "\nconstraints = [\"n != '" + many + "'\"]").constraints.size(),
            2U);
}

TEST_F(SweepFile, AMistakeOnTheCommandLineNamesTheOption) {
  EXPECT_TRUE(fails_with("--set n: expected NAME=V1,V2", [&] { sweep("", {{"set", "n"}}); }));
  EXPECT_TRUE(fails_with("--set n=1.5: n takes integers", [&] { sweep("", {{"set", "n=1.5"}}); }));
  EXPECT_TRUE(fails_with("no such file, and no built-in family", [] { load_sweep("gem", {}); }));
}

TEST_F(SweepFile, AProblemListPinsProblemsOfABuiltInFamily) {
  folder.write("list", "-t f16 -transA true -transB false -g 2 -m 3 -n 4 -k 5\n");
  const Sweep read =
      load_sweep(folder.write("s.toml", "kernel = 'gemm'\nrun.problems = 'list'"), {});
  ASSERT_EQ(read.problems.size(), 1U);
  EXPECT_EQ(read.problems[0][read.family.parameter_index("k")], Value(5));
  EXPECT_FALSE(read.problems[0][read.family.parameter_index("lda")]);
  EXPECT_TRUE(fails_with("list:1: this is a gemm problem, and family 'scale' has no parameter",
                         [&] { sweep("run.problems = 'list'"); }));
}

/// Each problem as `count x type out_type trans_a trans_b batch m n k`.
Texts listed(const std::string& text) {
  Texts lines;
  for (const interop::ListedProblem& problem :
       interop::read_problem_lists({{"list", text}}).problems) {
    lines.push_back(std::to_string(problem.count) + " x");
    for (const NamedValue& item : problem.values) lines.back() += " " + item.value.str();
  }
  return lines;
}

TEST(RocmlirLines, WhatALineLeavesOutIsExpanded) {
  EXPECT_EQ(listed("-transA true -transB false -g 1 -m 2 -n 3 -k 4"),
            (Texts{"1 x f32 f32 true false 1 2 3 4", "1 x f16 f16 true false 1 2 3 4",
                   "1 x i8 i32 true false 1 2 3 4"}));
  EXPECT_EQ(listed("-t f16 -out_datatype f32 -transA false -g 1 -m 2 -n 3 -k 4"),
            (Texts{"1 x f16 f32 false false 1 2 3 4", "1 x f16 f32 false true 1 2 3 4"}));
  EXPECT_EQ(listed("-g 1 -m 2 -n 3 -k 4").size(), 12U);
}

TEST(RocmlirLines, EqualProblemsMergeWhateverTheirSpelling) {
  EXPECT_EQ(listed("# a list\n-t f16 -transA false -transB true -g 1 -m 2 -n 3 -k 4\n\n"
                   "-k=4 --n 3 -m 2 -g 1 -transb=True -transA 0 -t F16  # again"),
            Texts{"2 x f16 f16 false true 1 2 3 4"});
}

TEST(RocmlirLines, ATransposedOutputSwapsTheOperands) {
  EXPECT_EQ(listed("-t f32 -transA false -transB false -transO true -g 1 -m 2 -n 3 -k 4\n"
                   "-t f32 -transA true -transB false -transO true -g 1 -m 2 -n 3 -k 4"),
            (Texts{"1 x f32 f32 true true 1 3 2 4", "1 x f32 f32 true false 1 3 2 4"}));
}

TEST(RocmlirLines, OtherOperationsAreSkippedAndCounted) {
  const interop::ProblemList list =
      interop::read_problem_lists({{"list",
                                    "-t f16 -g 1 -m 2 -n 3 -k 4\nconvfp8 -n 1 -c 2\nconvfp8 -n 1\n"
                                    "-t f16 -gemmO 8\n-t fp8 -g 1 -m 2 -n 3 -k 4"}});
  Texts skipped;
  for (const interop::SkippedLines& lines : list.skipped) skipped.push_back(lines.describe());
  EXPECT_EQ(list.problems.size(), 4U);
  EXPECT_EQ(skipped,
            (Texts{"skipped 2 lines, the first at list:2: a convolution in fp8",
                   "skipped 1 line, the first at list:4: an operation fused with a second GEMM",
                   "skipped 1 line, the first at list:5: 8-bit or 4-bit floating point"}));
}

TEST(RocmlirLines, AMistakeNamesTheFileTheLineAndTheCause) {
  for (const auto& mistake :
       std::vector<NamedText>{{"", "-k is missing"},
                              {"-k", "-k has no value"},
                              {"-k 0", "-k takes a whole number from 1 up"},
                              {"-k 4 -k 5", "-k is given twice"},
                              {"-q 1", "unknown GEMM flag '-q'"},
                              {"-k 4 5", "expected a flag"},
                              {"-k 4 -t f17", "unknown type 'f17'"},
                              {"-k 4 -transA no", "-transA takes true or false"}}) {
    EXPECT_TRUE(
        fails_with("list:2: " + mistake.text, [&] { listed("\n-g 1 -m 2 -n 3 " + mistake.name); }));
  }
  EXPECT_TRUE(fails_with("list: no problem found", [] { listed("# nothing\n"); }));
}

}  // namespace
}  // namespace ksweep::formats_test
