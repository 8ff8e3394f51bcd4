// Sources reach each compiler as their owners wrote them.

#include "common/process/spawn.hpp"
#include "common/support/hash.hpp"
#include "tests/system/optional.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::sources_test {
namespace {

constexpr const char* kCopy =
    "__global__ void k(float* y, const float* x) { y[blockIdx.x * BLOCK + threadIdx.x] = "
    "x[threadIdx.x]; }\n";

class Sources : public System {
 protected:
  Sources() {
    write("kernel.toml", R"(name = "t"
source = "k.cu"
[problem]
n = 256
[tune]
BLOCK = [64]
[buffers]
y = { type = "f32", role = "out", size = "n" }
x = { type = "f32", role = "in", size = "n" }
[[launch]]
entry = "k"
grid = "n // BLOCK"
block = "BLOCK"
args = ["y", "x"]
)");
  }

  /// Builds for a GPU or runs on the host, into a new file.
  Finished build(const std::string& arch, const std::string& family = "kernel.toml") {
    std::filesystem::remove(path("results.h5"));
    return ksweep("run " + family + " -o results.h5 --samples 3 --arch " + arch +
                  (arch == "wave32" ? "" : " --build-only"));
  }

  void add_key(const std::string& line) const { edit("kernel.toml", "source", line + "\nsource"); }
};

class EveryCompiler : public Sources, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() != "wave32" && !has_compiler(on_nvidia() ? "cuda" : "hip"))
      GTEST_SKIP() << "no such back end";
  }
  static bool on_nvidia() { return GetParam().starts_with("sm_"); }
  static bool has_toolkit() {
    return GetParam() == "wave32" || find_program(on_nvidia() ? "nvcc" : "hipcc", {}).has_value();
  }
};
INSTANTIATE_TEST_SUITE_P(Targets, EveryCompiler, ::testing::Values("wave32", "sm_90", "gfx90a"),
                         [](const auto& instance) { return instance.param; });

TEST_P(EveryCompiler, TheCommonHeadersWork) {
  std::string source;
  for (const std::string name :
       {"algorithm", "array", "cassert", "cfloat", "climits", "cmath", "cstddef", "cstdint",
        "cstdio", "cstdlib", "cstring", "limits", "tuple", "type_traits", "utility", "math.h",
        "stdlib.h", "stdint.h", "stdbool.h"})
    source += "#include <" + name + ">\n";
  write("k.cu",
        source + R"(static_assert(std::is_same_v<std::make_unsigned_t<std::int32_t>, uint32_t>);
static_assert(FLT_MANT_DIG == 24 && INT_MAX == INT32_MAX && std::numeric_limits<float>::max() == FLT_MAX);
__global__ void k(float* y, const float* x) {
  const std::size_t i = blockIdx.x * BLOCK + threadIdx.x;
  assert(x != NULL);
  const std::array<float, 2> both{std::fabs(x[i]), std::sqrt(2 + x[i])};
  const std::pair<int, int> sizes{std::min(1, 2), std::get<0>(std::make_tuple(3, 4))};
  y[i] = both[0] * M_PI + both[1] * sizes.first + sizes.second + std::isnan(x[i]);
}
)");
  EXPECT_TRUE(exited(build(GetParam()), 0));
}

TEST_P(EveryCompiler, HeadersAreFoundAsACompilerFindsThem) {
  // Pasted in, these guarded headers would fill gigabytes.
  for (int i = 0; i < 32; ++i) {
    write(fmt::format("lib/h{}.h", i),
          i >= 30
              ? ""
              : fmt::format(
                    "#ifndef H{0}\n#define H{0}\n#include \"h{1}.h\"\n#include \"h{2}.h\"\n#endif",
                    i, i + 1, i + 2));
  }
  write("lib/once.h", "#pragma once\nconstexpr int kOnce = BLOCK;\n");
  std::filesystem::create_directory_symlink("lib", path("link"));
  write("family/k.cu",
        std::string("#include <h0.h>\n#include <once.h>\n#include \"../link/once.h\"\n") + kCopy);
  add_key("include_dirs = ['../lib']");
  std::filesystem::rename(path("kernel.toml"), path("family/kernel.toml"));
  ASSERT_TRUE(exited(build(GetParam(), "family"), 0));
  std::filesystem::remove_all(path("lib"));
  EXPECT_TRUE(exited(ksweep("replay results.h5 " + to_hex(rows().at(0).trial.id)), 0));
}

TEST_P(EveryCompiler, HeadersWithTheSameTextOrAMacroForTheirNameStayApart) {
  for (const std::string folder : {"a", "b"}) {
    write(folder + "/all.h", "#pragma once\n#include \"own.h\"\n");
    write(folder + "/own.h", "constexpr int " + folder + " = 1;\n");
  }
  const std::string both = "#include \"a/all.h\"\n#include \"b/all.h\"\nstatic_assert(a == b);\n";
  write("k.cu", both + "namespace {\n" + kCopy + "}\n");
  EXPECT_TRUE(exited(build(GetParam()), 0));
  write("k.cu",
        "#include \"a/all.h\"\n#define AGAIN \"a/all.h\"\n#include AGAIN\n" + std::string(kCopy));
  EXPECT_TRUE(exited(build(GetParam()), 0));
}

TEST_F(Sources, AUsersHeaderSeesTheMacrosWhereverItLies) {
  write("far/body.h", std::string("static_assert(BLOCK == 64);\n") + kCopy);
  write("k.cu", "#include \"" + path("far/body.h").string() + "\"\n");
  EXPECT_TRUE(exited(build("wave32"), 0));
  write("far/check.h", "static_assert(BLOCK == 64);\n");
  write("k.cu", std::string("#include <check.h>\n") + kCopy);
  set_variable("CPATH", path("far"));
  EXPECT_TRUE(exited(build("wave32"), 0));
}

TEST_F(Sources, AVariableThatWouldNotReachAHostFunctionIsRefused) {
  write("k.cu", "__constant__ float c[256];\nvoid k(float* y, const float* x) {}\n");
  edit("kernel.toml", R"(role = "in")", R"(role = "in", symbol = "c")");
  edit("kernel.toml", "entry = \"k\"\ngrid = \"n // BLOCK\"\nblock = \"BLOCK\"", "function = 'k'");
  const Finished job = build("wave32");
  EXPECT_TRUE(exited(job, 2));
  EXPECT_TRUE(contains(job.err, "'symbol' does not reach a host function"));
}

TEST_P(EveryCompiler, AnErrorNamesTheUsersFileAndLine) {
  const auto place = [](const std::string& file, int line) {
    return fmt::format(fmt::runtime(on_nvidia() ? "{}({})" : "{}:{}:"), file, line);
  };
  write("k.cu", std::string("// One.\n// Two.\n#include <absent.h>\n") + kCopy);
  EXPECT_TRUE(contains(build(GetParam()).out, place("k.cu", 3)));
  write("sub/own.h", "#pragma once\nint broken = ;\n");
  edit("k.cu", "<absent.h>", "\"sub/own.h\"");
  EXPECT_TRUE(contains(build(GetParam()).out, "| " + place("sub/own.h", 2)));
}

TEST_P(EveryCompiler, AParameterNeedNotBecomeAMacro) {
  write("k.cu",
        "__global__ void k(float* y, const float* x, int BLOCK) { y[blockIdx.x * BLOCK + "
        "threadIdx.x] = x[0]; }");
  edit("kernel.toml", R"("x"])", R"x("x", "i32(BLOCK)"])x");
  ASSERT_TRUE(exited(build(GetParam()), 1));
  EXPECT_TRUE(contains(rows().at(0).outcome.message, "the macro BLOCK has replaced a name"));
  add_key("macros = []");
  EXPECT_TRUE(exited(build(GetParam()), 0));
}

TEST_P(EveryCompiler, ASourceThatOverridesATuningMacroIsAnError) {
  edit("kernel.toml", "[64]", "[64, 128]");
  write("k.cu", std::string("#define BLOCK 64\n") + kCopy);
  ASSERT_TRUE(exited(build(GetParam()), 1));
  for (const Row& row : rows()) {
    EXPECT_EQ(contains(row.outcome.message, "own #define overrides BLOCK"), row["BLOCK"] != 64);
    EXPECT_EQ(is_failure(row.outcome.status), row["BLOCK"] != 64);
  }
  edit("k.cu", "#define BLOCK 64\n", "#ifndef BLOCK\n#define BLOCK 64\n#endif\n");
  EXPECT_TRUE(exited(build(GetParam(), "kernel.toml --set BLOCK=128 --set n=128 --build-only"), 0));
  write("k.cu", std::string(kCopy) + "#undef BLOCK\n#define BLOCK 1\n");
  EXPECT_TRUE(exited(build(GetParam(), "kernel.toml --set BLOCK=64"), 0));
}

TEST_P(EveryCompiler, ASourceMayAskForAnOlderStandard) {
  write("k.cu", std::string("static_assert(__cplusplus == 201703);\n") + kCopy);
  add_key("options = ['-std=c++17']");
  EXPECT_TRUE(exited(build(GetParam()), 0));
}

TEST_F(Sources, WhatTheHostCannotBuildIsNamed) {
  const auto message_of = [&](const std::string& more) {
    write("k.cu", kCopy + more);
    EXPECT_TRUE(exited(build("wave32"), 1));
    return rows().at(0).outcome.message;
  };
  EXPECT_TRUE(contains(message_of("__global__ void k(double*) {}"), "the entry 'k' is ambiguous"));
  EXPECT_TRUE(contains(message_of("void f() { k<<<1, 1>>>(0, 0); }"), "the host back end has"));
}

TEST_P(EveryCompiler, TheToolkitBuildsAWholeProgram) {
  if (!has_toolkit()) GTEST_SKIP() << "the toolkit's compiler is not installed";
  write("k.cu", R"(#include <stdexcept>
#include <vector>
template <int kSize> static __global__ void k(float* y, const float* x) {
  __shared__ float staged[kSize];
  staged[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  y[blockIdx.x * kSize + threadIdx.x] = staged[kSize - 1 - threadIdx.x];
}
int main() {
  std::vector<float> values(4);
#ifndef KSWEEP_HOST
  k<32><<<1, 32>>>(nullptr, nullptr);
#endif
  throw std::runtime_error("main must not run");
}
)");
  edit("kernel.toml", R"(entry = "k")", R"(entry = "k<{BLOCK}>")");
  if (GetParam() != "wave32") {
    ASSERT_TRUE(exited(build(GetParam()), 1));
    EXPECT_TRUE(contains(rows().at(0).outcome.message, "compiler = \"toolkit\""));
  }
  add_key("compiler = 'toolkit'");
  ASSERT_TRUE(exited(build(GetParam()), 0));
  EXPECT_EQ(rows().at(0).resources.shared_bytes, GetParam() == "wave32" ? -1 : 256);

  // The names in `#line` directives are no headers, so the binary serves a run in any folder.
  std::filesystem::create_directory(path("moved"));
  for (const std::string name : {"k.cu", "kernel.toml"})
    std::filesystem::rename(path(name), path("moved/" + name));
  ASSERT_TRUE(exited(build(GetParam(), "moved/kernel.toml"), 0));
  EXPECT_TRUE(rows().at(0).cached);
}

TEST_P(EveryCompiler, TheToolkitBuildsAHostFunction) {
  if (!has_toolkit() || GetParam() == "wave32")
    GTEST_SKIP() << "the contract suite runs one on the host";
  write("k.cu", fmt::format("{}void run(float* y, const double* x, {}Stream_t stream) {{ "
                            "k<<<4, BLOCK, 0, stream>>>(y, nullptr); }}",
                            kCopy, on_nvidia() ? "cuda" : "hip"));
  edit("kernel.toml", R"("x"])", R"("x", "stream"])");
  edit("kernel.toml", "entry = \"k\"\ngrid = \"n // BLOCK\"\nblock = \"BLOCK\"",
       "function = 'run'");
  ASSERT_TRUE(exited(build(GetParam()), 1));
  EXPECT_EQ(rows().at(0).outcome.message,
            "argument 2 of run is 'double const*', but the manifest passes x, a buffer of f32");
}

TEST_F(Sources, AHostFunctionThatLacksADefinitionGetsAHint) {
  write("k.cu", "void elsewhere();\nvoid run(float*, const float*) { elsewhere(); }");
  edit("kernel.toml", "entry = \"k\"\ngrid = \"n // BLOCK\"\nblock = \"BLOCK\"",
       "function = 'run'");
  ASSERT_TRUE(exited(build("wave32"), 1));
  EXPECT_TRUE(contains(rows().at(0).outcome.message, "includes each of the sources"));
}

TEST_P(EveryCompiler, ThePortableExamplesBuild) {
  for (const std::string name : {"template", "python_reference"}) {
    EXPECT_TRUE(exited(build(GetParam(), KSWEEP_SOURCE_DIR "/examples/" + name), 0));
    if (GetParam() == "wave32" || !has_toolkit()) continue;
    std::filesystem::copy(KSWEEP_SOURCE_DIR "/examples/" + name, path(name));
    edit(name + "/kernel.toml", "source", "compiler = 'toolkit'\nsource");
    EXPECT_TRUE(exited(build(GetParam(), name + " --trials 1"), 0));
  }
}

TEST_P(EveryCompiler, AT1KernelMayBeATemplateWithLaunchBounds) {
  write("k.cu",
        "template <int B> __global__ void __launch_bounds__(B) k(float* y) { y[blockIdx.x * B + "
        "threadIdx.x] = 1; }");
  write(
      "t1.json",
      R"({"ConfigurationSpace": {"TuningParameters": [{"Name": "threads", "Type": "int", "Values": "[64]"}]},
"KernelSpecification": {"Language": "CUDA", "KernelName": "k<threads>", "KernelFile": "k.cu", "ProblemSize": [256],
"LocalSize": {"X": "threads"}, "Arguments": [{"Name": "y", "Type": "float", "MemoryType": "Vector", "Size": 256}]}})");
  EXPECT_TRUE(exited(build(GetParam(), "t1.json"), 0));
}

class OnNvidia : public Sources {
 protected:
  void SetUp() override {
    if (!has_compiler("cuda")) GTEST_SKIP() << "the cuda back end was not built";
  }
};

TEST_F(OnNvidia, TheToolkitsHeadersBuildBesideHipsWarpFunctions) {
  write("k.cu", R"(#define __CUDA_NO_HALF_CONVERSIONS__
#include <cuda_fp16.h>
#include <cstdint>
#include <cooperative_groups.h>
#include <cuda/atomic>
#include <cuda/pipeline>
#include <cuda/std/cstdint>
static_assert(!__is_constructible(__half, float), "the define came too late");
constexpr float kLeast = -INFINITY;
__global__ void k(float* y, const float* x) { y[0] = __any(x[0] > kLeast) + __all(1) + __shfl_xor(x[1], 1); }
)");
  EXPECT_TRUE(exited(build("sm_90"), 0));
}

TEST_F(OnNvidia, AClashWithTheNewStandardGetsAHintThatCuresIt) {
  if (!find_program("nvcc", {})) GTEST_SKIP() << "nvcc is not installed";
  write("k.cu", R"(#include <math.h>
__device__ float lerp(float a, float b, float t) { return a + t * (b - a); }
__global__ void k(float* y, const float* x) { y[0] = lerp(x[0], x[1], x[2]); }
)");
  add_key("compiler = 'toolkit'");
  ASSERT_TRUE(exited(build("sm_90"), 1));
  EXPECT_TRUE(contains(rows().at(0).outcome.message, R"(options = ["-std=c++17"])"));
  add_key(R"(options = ["-std=c++17"])");
  EXPECT_TRUE(exited(build("sm_90"), 0));
}

TEST_F(OnNvidia, AnAmbiguousEntryNamesItsCandidates) {
  write("k.cu", R"(template <int S> __global__ void k(float* y, const float* x) { y[0] = S; }
template __global__ void k<1000>(float*, const float*);
template __global__ void k<BLOCK>(float*, const float*);
)");
  ASSERT_TRUE(exited(build("sm_90"), 1));
  for (const char* part : {"'k' is ambiguous", "k<1000>(float*", "k<64>(float*"})
    EXPECT_TRUE(contains(rows().at(0).outcome.message, part));
}

TEST_F(OnNvidia, ABuildFromPrecompiledHeadersStillRecordsThem) {
  const std::string example = KSWEEP_SOURCE_DIR
      "/examples/cub --compilers 1 --set THREADS=64 --set LOAD=DIRECT --set SCAN=RAKING";
  ASSERT_TRUE(exited(build("sm_90", example + " --set ITEMS=1,2"), 0));
  // The second binary now comes from the cache, with the headers that its own build reported.
  ASSERT_TRUE(exited(build("sm_90", example + " --set ITEMS=2"), 0));
  EXPECT_TRUE(rows().at(0).cached);
  EXPECT_TRUE(contains(results().runs().at(0).workers.at(0).toolchain, "block_scan.cuh"));
}

/// `scripts/test --full` runs these.
class SlowBuilds : public Sources {
 protected:
  void SetUp() override {
    if (environment("KSWEEP_FULL_TESTS").empty()) GTEST_SKIP() << "scripts/test --full runs this";
  }
};

TEST_F(SlowBuilds, TheCutlassExampleBuilds) {
  std::filesystem::copy(KSWEEP_SOURCE_DIR "/examples/cutlass", path("example"));
  std::filesystem::create_directory_symlink(
      std::filesystem::absolute(environment("KSWEEP_CUTLASS")), path("example/cutlass"));
  ASSERT_TRUE(exited(build("sm_90", "example --trials 2"), 0));
  EXPECT_EQ(results().describe_counts(), "2 built");
}

TEST_F(SlowBuilds, ACuteKernelBuildsThroughNvrtc) {
  write("k.cu", R"(#include <cute/tensor.hpp>
template <int kSize> __global__ void k(float* y, const float* x) {
  const auto layout = cute::make_layout(cute::make_shape(cute::Int<kSize>{}, 4));
  cute::make_tensor(cute::make_gmem_ptr(y), layout)(threadIdx.x, blockIdx.x) = x[0];
})");
  edit("kernel.toml", R"(entry = "k")", R"(entry = "k<{BLOCK}>")");
  add_key("include_dirs = ['" + std::filesystem::absolute(environment("KSWEEP_CUTLASS")).string() +
          "/include']");
  EXPECT_TRUE(exited(build("sm_90"), 0));
}

TEST_F(SlowBuilds, ARocprimKernelBuildsThroughHipcc) {
  write("k.cu", R"(#include <rocprim/block/block_scan.hpp>
__global__ void k(float* y, const float* x) {
  using Scan = rocprim::block_scan<float, BLOCK>;
  __shared__ Scan::storage_type storage;
  Scan().inclusive_scan(x[threadIdx.x], y[blockIdx.x * BLOCK + threadIdx.x], storage);
})");
  add_key("compiler = 'toolkit'");
  EXPECT_TRUE(exited(build("gfx90a"), 0));
}

TEST_F(Sources, ALargeTreeIsFingerprintedAndNotStored) {
  write("large/a.h", "#include \"b.h\"\n//" + std::string(2'000'000, 'x'));
  write("large/b.h", "constexpr int kFactor = BLOCK;\n");
  write("k.cu", std::string("#include <a.h>\n") + kCopy);
  add_key("include_dirs = ['large']");
  ASSERT_TRUE(exited(build("wave32"), 0));
  EXPECT_LT(std::filesystem::file_size(path("results.h5")), 500'000U);
  ASSERT_TRUE(exited(ksweep("library build results.h5 -o library"), 0));
  const std::string replay = "replay results.h5 " + to_hex(rows().at(0).trial.id);
  EXPECT_EQ(ksweep(replay).err, "");
  for (const bool removed : {false, true}) {
    write("large/b.h", "constexpr int kFactor = 2;\n");
    if (removed) std::filesystem::remove(path("large/b.h"));
    for (const std::string& command :
         {replay, std::string("library verify library"), sweep("kernel.toml")})
      EXPECT_TRUE(contains(ksweep(command).err, "large/b.h ")) << command;
  }
}

TEST_F(Sources, AWrittenHeaderCanBeEditedAndReplayed) {
  write("kernel.toml", read_file(path("kernel.toml")) +
                           "[[reference]]\nentry = 'plain'\ngrid = 1\nblock = 256\nargs = ['y']\n");
  write("sub/value.h", "constexpr float kValue = 2;\n");
  write("k.cu", R"(#include "sub/value.h"
__global__ void k(float* y, const float*) { y[blockIdx.x * BLOCK + threadIdx.x] = kValue; }
__global__ void plain(float* y) { y[threadIdx.x] = 3; }
)");
  ASSERT_TRUE(exited(build("wave32"), 1));
  const std::string replay = "replay results.h5 " + to_hex(rows().at(0).trial.id);
  ASSERT_TRUE(exited(ksweep(replay + " --write-source case"), 0));
  EXPECT_TRUE(exited(ksweep(replay + " --source case"), 1));
  edit("case/sub/value.h", "2", "3");
  for (const std::string source : {"case", "case/k.cu", "case/sub/value.h"})
    EXPECT_TRUE(exited(ksweep(replay + " --source " + source), 0)) << source;
}

TEST_F(Sources, InitWritesAManifestThatRuns) {
  write("new/k.cu", R"(#ifndef UNROLL
#define UNROLL 2
#endif
#define TWO \
  __global__ void not_this() {}
__global__ void declared_only(int* p);
namespace a::b {
template <typename T, int BLOCK_SIZE, bool kFast = false>
__global__ void __launch_bounds__(BLOCK_SIZE, 2) axpy(T* __restrict__ y, T const* x, float* in, float a, unsigned int n) {
  const unsigned i = blockIdx.x * BLOCK_SIZE + threadIdx.x;  // __global__ void nor_this() {}
  if (i < n) y[i] += UNROLL * a * x[i] + in[i];
}
}
extern "C" __global__ void other(double* z, size_t count) { if (threadIdx.x == 0) z[blockIdx.x] = 1; }
)");
  const Finished undecided = ksweep("init new/k.cu");
  EXPECT_TRUE(exited(undecided, 2));
  EXPECT_TRUE(contains(undecided.err, "choose one of a::b::axpy, other with --entry"));
  ASSERT_TRUE(exited(ksweep("init new/k.cu --entry axpy"), 0));
  const std::string manifest = read_file(path("new/kernel.toml"));
  for (const char* part :
       {"a::b::axpy<float, {BLOCK_SIZE}, {kFast}>", "UNROLL = [2]", "TODO",
        R"(y = { type = "f32", role = "inout")", R"(in = { type = "f32", role = "in")",
        R"x(["y", "x", "in", "f32(a)", "u32(n)"])x"})
    EXPECT_TRUE(contains(manifest, part));
  EXPECT_TRUE(exited(build("wave32", "new"), 0));
  EXPECT_EQ(results().describe_counts(), "6 pass");
  EXPECT_TRUE(exited(ksweep("init new/k.cu --entry other"), 2));
  EXPECT_EQ(read_file(path("new/kernel.toml")), manifest);
}

TEST_F(Sources, InitOffersTheMacrosOfTheWholeFile) {
  write("new/k.cu", R"(#ifndef GUARD
#define GUARD
#ifndef block_size_x
#define block_size_x 32
#endif
#ifndef block_size_y
#define block_size_y 4
#endif
#define fixed 2
using float32_t = float;
__device__ void twice(float x, float& result) {
#if by_adding == 1 && __CUDA_ARCH__ == 900
  result = x + x;
#elif fixed == 2
  result = 2 * x;
#endif
}
__global__ void k(float* y, const float* x, int n, float32_t a) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && threadIdx.y == 0) twice(a * x[i], y[i]);
}
#endif
)");
  ASSERT_TRUE(exited(ksweep("init new/k.cu"), 0));
  EXPECT_TRUE(
      contains(read_file(path("new/kernel.toml")), R"(block = ["block_size_x", "block_size_y"])"));
  ASSERT_TRUE(exited(build("wave32", "new"), 0));
  const Row row = rows().at(0);
  EXPECT_EQ(results().family(row).config_names,
            (std::vector<std::string>{"block_size_x", "block_size_y", "by_adding"}));
  EXPECT_EQ(row.trial.config, (Point{32, 4, 1}));
}

}  // namespace
}  // namespace ksweep::test::sources_test
