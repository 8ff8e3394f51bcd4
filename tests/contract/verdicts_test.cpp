// Faults that a single comparison on one set of inputs would miss, and right kernels that the
// further checks must not accuse. None of these manifests has a `tolerance` or a `scale`.

#include <fmt/format.h>

#include "tests/contract/contract.hpp"

namespace ksweep::test::verdicts_test {
namespace {

using enum Status;

/// A family in `verdicts/`, whose macro BUG is 0 or 1.
struct Case {
  std::string folder;
  Status without_bug;
  Status with_bug;
  int exit_status;
  std::string phrase;  ///< In the message with the bug.
};

TEST_P(Contract, SmallFamiliesGetTheirRightVerdicts) {
  const std::vector<Case> cases{
      {"accumulate-f16-too-loose", pass, wrong, 1, "elements of y differ"},
      {"all-inf", unchecked, unchecked, 2, "only zeros, subnormal numbers or infinities in y"},
      {"arg-int-for-float", build_error, build_error, 1, "argument 4 of k is 'float'"},
      {"inout-noop", pass, wrong, 1, "elements of y differ"},
      {"int-inputs-8-bits", pass, wrong, 1, "not on wide ones"},
      {"mask-1e9", pass, wrong, 1, "528 of 1024 elements of y differ"},
      {"right-f16-axpy-called-wrong", pass, pass, 0, ""},
      {"row-scales", pass, wrong, 1, "992 of 1024 elements of y differ"},
      {"skips-written-output", pass, wrong, 1, "not in a later one on other inputs"},
      {"stale-shared", pass, wrong, 1, "1 of 1 elements of y differ"},
      {"sumsq-tail", pass, wrong, 1, "a term is dropped or wrong"},
      {"tiny-scalar", pass, wrong, 1, "y[0] = 0, expected 0.0003"},
  };
  for (const Case& next : cases) {
    SCOPED_TRACE(next.folder);
    std::filesystem::remove(path("results.h5"));
    const Path folder = Path(KSWEEP_SOURCE_DIR) / "tests/contract/verdicts" / next.folder;
    EXPECT_TRUE(exited(sweep(folder / "kernel.toml"), next.exit_status));
    ASSERT_GE(rows().size(), 2U);
    for (const Row& row : rows()) {
      const bool bug = row["BUG"].truthy();
      EXPECT_TRUE(ended_as(row, bug ? next.with_bug : next.without_bug));
      EXPECT_TRUE(contains(row.outcome.message, bug ? next.phrase : ""));
    }
  }
}

/// One thread runs `run(y, x, variant)`; the reference is variant 0.
std::string one_thread(const std::string& buffers) {
  return buffers + R"toml(
launch = [{ entry = "run", grid = [1], block = [1], args = ["y", "x", "i32(code)"] }]
reference = [{ entry = "run", grid = [1], block = [1], args = ["y", "x", "i32(0)"] }]
)toml";
}

TEST_P(Contract, AKernelCannotSkipItsWorkOrRememberItsAnswer) {
  const std::vector<std::string> later{"right in its first execution, but not in a later one"};
  for (const std::string mode : {"cold", "warm"}) {
    std::filesystem::remove(path("results.h5"));
    check({{"right"}, {"works_once_on_poison", wrong, later}, {"remembers", wrong, later}},
          one_thread(R"toml(
buffers.x = { type = "f32", size = 512, role = "in" }
buffers.y = { type = "f32", size = 512, role = "out" })toml"),
          R"hip(
__device__ float kept[512];
__device__ int calls;
extern "C" __global__ void run(float* y, const float* x, int variant) {
  if (variant == works_once_on_poison && y[0] == y[0]) return;
  const bool recalls = variant == remembers && calls++ > 0;
  for (int i = 0; i < 512; ++i) y[i] = recalls ? kept[i] : 2 * x[i];
  for (int i = 0; i < 512 && variant == remembers; ++i) kept[i] = y[i];
}
)hip",
          "--cache " + mode);
  }
}

TEST_P(Contract, AKernelThatRestsWhileItsInputsStayIsTimedAtWork) {
  // With so few inputs the samples do not take turns on two sets at first, even when cold.
  for (const std::string mode : {"cold", "warm"}) {
    std::filesystem::remove(path("results.h5"));
    check({{"right"}, {"rests"}}, one_thread(R"toml(
buffers.x = { type = "f32", size = 64, role = "in" }
buffers.y = { type = "f32", size = 64, role = "out" })toml"),
          R"hip(
extern "C" __global__ void run(float* y, const float* x, int variant) {
  if (variant == rests && y[0] == 2 * x[0]) return;
  for (const long long start = clock64(); clock64() - start < 4000000;) {}
  for (int i = 0; i < 64; ++i) y[i] = 2 * x[i];
}
)hip",
          "--cache " + mode);
    // The wait alone takes 2 ms at 2 GHz, and a busy machine only makes it longer.
    for (const Row& row : rows()) EXPECT_GT(row.time_us, 1000) << row.describe();
  }
}

TEST_P(Contract, UnwrittenSharedMemorySpoilsSumsAndExtremes) {
  check({{"right"}, {"sum", wrong}, {"maximum", wrong}, {"minimum", wrong}}, R"toml(
buffers.x = { type = "f32", size = 640, role = "in" }
buffers.y = { type = "f32", shape = [10, 3], role = "out" }
launch = [{ entry = "reduce", grid = [10], block = [64], args = ["y", "x", "i32(code)"] }]
reference = [{ entry = "reduce", grid = [10], block = [64], args = ["y", "x", "i32(0)"] }]
)toml",
        R"hip(
extern "C" __global__ void reduce(float* y, const float* x, int variant) {
  __shared__ float values[65];
  values[threadIdx.x] = x[blockIdx.x * 64 + threadIdx.x];
  __syncthreads();
  if (threadIdx.x != 0) return;
  float total = 0, most = -1, least = 1;
  for (int i = 0; i < 65; ++i) {
    if (i < 64 || variant == sum) total += values[i];
    if (i < 64 || variant == maximum) most = fmaxf(most, values[i]);
    if (i < 64 || variant == minimum) least = fminf(least, values[i]);
  }
  y += 3 * blockIdx.x;
  y[0] = total, y[1] = most, y[2] = least;
}
)hip");
}

TEST_P(Contract, AnArgumentOfAnotherTypeIsNamed) {
  write("kernel.hip", R"hip(
#include <hip/hip_fp16.h>
extern "C" __global__ void k(float* y, const __half* __restrict__ x, unsigned n, float a) { *y = a + n; }
)hip");
  const auto outcome = [&](const std::string& x_type, const std::string& arguments) {
    write("kernel.toml", fmt::format(R"toml(name = "k"
source = "kernel.hip"
buffers.x = {{ type = "{0}", size = 4, role = "in" }}
buffers.y = {{ type = "f32", size = 1, role = "out" }}
launch = [{{ entry = "k", grid = 1, block = 1, args = ["y", {1}] }}]
reference = [{{ entry = "k", grid = 1, block = 1, args = ["y", {1}] }}]
)toml",
                                     x_type, arguments));
    std::filesystem::remove(path("results.h5"));
    sweep("kernel.toml");
    return rows().at(0).describe();
  };
  EXPECT_TRUE(contains(outcome("f16", "'x', 'i32(1)', 'f32(2)'"), "as pass"));
  EXPECT_TRUE(contains(outcome("f16", "'u64(0)', 'u32(1)', 'f32(2)'"), "as pass"));
  EXPECT_TRUE(contains(outcome("bf16", "'x', 'u32(1)', 'f32(2)'"), "passes x, a buffer of bf16"));
  EXPECT_TRUE(contains(outcome("f32", "'x', 'u32(1)', 'f32(2)'"), "argument 2 of k is"));
  EXPECT_TRUE(contains(outcome("f16", "'x', 'i32(-1)', 'f32(2)'"), "3 of k is 'unsigned int'"));
  EXPECT_TRUE(contains(outcome("f16", "'x', 'f32(1)', 'f32(2)'"), "passes a scalar of f32"));
  EXPECT_TRUE(contains(outcome("f16", "'f64(0)', 'u32(1)', 'f32(2)'"), "passes a scalar of f64"));
  edit("kernel.hip", "const __half* __restrict__ x", "const __half2* x");
  EXPECT_TRUE(contains(outcome("f16", "'x', 'u32(1)', 'f32(2)'"), "as pass"));
  EXPECT_TRUE(contains(outcome("bf16", "'x', 'u32(1)', 'f32(2)'"), "a buffer of bf16"));
  edit("kernel.hip", "const __half2* x", "const float (*x)[2]");
  EXPECT_TRUE(contains(outcome("f32", "'x', 'u32(1)', 'f32(2)'"), "as pass"));
  EXPECT_TRUE(contains(outcome("i32", "'x', 'u32(1)', 'f32(2)'"), "a buffer of i32"));
  edit("kernel.hip", "const float (*x)[2]", "const float4* x");
  EXPECT_TRUE(contains(outcome("f16", "'x', 'u32(1)', 'f32(2)'"), "as pass"));
  EXPECT_TRUE(contains(outcome("i32", "'x', 'u32(1)', 'f32(2)'"), "a buffer of i32"));
}

TEST_P(Contract, ACheckThatProvesNothingIsNoPass) {
  check({{"right"},
         {"zeros", unchecked, {"only zeros, subnormal numbers or infinities in y"}},
         {"subnormal", unchecked, {"only zeros, subnormal numbers or infinities in y"}},
         {"tiny", unchecked, {"zeros would meet the tolerance of y"}},
         {"barely_changed", unchecked, {"an untouched buffer would meet the tolerance of y"}}},
        R"toml(
buffers.y = { type = "f32", size = 64, role = "inout", tolerance = { absolute = 0.01 } }
launch = [{ entry = "scale", grid = [1], block = [64], args = ["y", "i32(code)"] }]
reference = [{ entry = "scale", grid = [1], block = [64], args = ["y", "i32(code)"] }]
)toml",
        R"hip(
extern "C" __global__ void scale(float* y, int variant) {
  const float factors[] = {2, 0, 1e-39f, 1e-3f, 1.001f};
  y[threadIdx.x] *= factors[variant];
}
)hip");
  const std::string summary = ksweep("show results.h5").out;
  EXPECT_TRUE(contains(summary, "4 unchecked"));
  EXPECT_TRUE(contains(summary, "the check proves nothing"));
  for (const Row& row : rows()) {
    const std::string replay = fmt::format("replay results.h5 {:016x}", row.trial.id);
    EXPECT_TRUE(exited(ksweep(replay), row.outcome.status == pass ? 0 : 2));
  }
}

TEST_P(Contract, AHuntReplacesTrialsThatProveNothing) {
  write("kernel.toml", R"toml(name = "k"
source = "kernel.hip"
problem.n = { min = 1, max = 1000 }
buffers.y = { type = "f32", size = 1, role = "out" }
launch = [{ entry = "parity", grid = 1, block = 1, args = ["y", "i32(n)"] }]
reference = [{ entry = "parity", grid = 1, block = 1, args = ["y", "i32(n)"] }]
)toml");
  write("kernel.hip", "extern \"C\" __global__ void parity(float* y, int n) { *y = n % 2; }");
  ASSERT_TRUE(exited(sweep("kernel.toml", "--strategy hunt --trials 20"), 0));
  EXPECT_EQ(results().count(pass), 20U);
  EXPECT_GT(results().count(unchecked), 0U);
}

TEST_P(Contract, RoundingInsideNeedsOneKeyWhichTheMessageSuggests) {
  const std::string source = R"hip(
__device__ float truncated(float x, unsigned mask) { return __uint_as_float(__float_as_uint(x) & mask); }
extern "C" __global__ void run(float* y, const float* x, int variant) {
  const unsigned mask = variant == right ? ~0u : ~0u << 13;
  for (int i = 0; i < 1024; ++i) {
    y[i] = 0;
    for (int k = variant == drops_a_term; k < 64; ++k)
      y[i] += truncated(x[i / 32 * 64 + k], mask) * truncated(x[2048 + i % 32 * 64 + k], mask);
  }
}
)hip";
  const auto manifest = [](const std::string& key) {
    return one_thread(fmt::format(R"toml(
buffers.x = {{ type = "f32", size = 4096, role = "in" }}
buffers.y = {{ type = "f32", size = 1024, role = "out"{} }})toml",
                                  key));
  };
  check({{"right"},
         {"in_tf32",
          wrong,
          {"if the kernel rounds to tf32 on purpose, give y the key precision = \"tf32\""}},
         {"drops_a_term", wrong}},
        manifest(""), source);
  for (const Row& row : rows())
    EXPECT_EQ(static_cast<bool>(contains(row.describe(), "precision")),
              row["variant"] == "in_tf32");
  std::filesystem::remove(path("results.h5"));
  check({{"right"}, {"in_tf32"}, {"drops_a_term", wrong}}, manifest(", precision = 'tf32'"),
        source);
}

TEST_P(Contract, TiesOnFurtherInputsAccuseNobody) {
  // The first set has no tie, since its last element is made the largest. The others have many.
  check({{"right"}, {"last_of_a_tie"}}, one_thread(R"toml(
buffers.x = { type = "bf16", shape = [2, 2048], role = "in" }
buffers.y = { type = "f32", size = 1, role = "out" })toml"),
        R"hip(
#include <ksweep/types.h>
__device__ unsigned first_sum;
extern "C" __global__ void run(float* y, const ks::bf16* x, int variant) {
  unsigned sum = 1;
  for (int i = 0; i < 4096; ++i) sum += x[i].bits;
  if (first_sum == 0) first_sum = sum;
  int best = 0;
  for (int i = 1; i < 2048; ++i) {
    const float value = ks::to_f32(x[i]), most = ks::to_f32(x[best]);
    if (value > most || (value == most && variant == last_of_a_tie)) best = i;
  }
  *y = 2 + ks::to_f32(x[2048 + (sum == first_sum ? 2047 : best)]);
}
)hip");
}

TEST_P(Contract, TiesAmongCoarseInputsAccuseNobody) {
  check({{"right"}, {"last_of_a_tie"}}, R"toml(
buffers.x = { type = "f32", size = 256, role = "in" }
buffers.w = { type = "f32", shape = [256, 8], role = "in" }
buffers.y = { type = "f32", size = 8, role = "out" }
launch = [{ entry = "choose", grid = 1, block = 8, args = ["y", "x", "w", "i32(code)"] }]
reference = [{ entry = "choose", grid = 1, block = 8, args = ["y", "x", "w", "i32(0)"] }]
)toml",
        R"hip(
extern "C" __global__ void choose(float* y, const float* x, const float* w, int variant) {
  int best = 0;
  for (int i = 1; i < 256; ++i) {
    if (x[i] > x[best] || (x[i] == x[best] && variant == last_of_a_tie)) best = i;
  }
  y[threadIdx.x] = w[8 * best + threadIdx.x];
}
)hip");
}

TEST_P(Contract, TinyElementsMayCancelButNotBeLost) {
  const std::vector<std::string> lost{"the smallest elements of y are wrong"};
  check({{"right"}, {"by_tanh"}, {"zeroes", wrong, lost}, {"doubles", wrong, lost}},
        one_thread(R"toml(
buffers.x = { type = "f32", size = 2000, role = "in", init = { min = -30, max = 5 } }
buffers.y = { type = "f32", size = 2000, role = "out" })toml"),
        R"hip(
extern "C" __global__ void run(float* y, const float* x, int variant) {
  for (int i = 0; i < 2000; ++i) {
    y[i] = variant == by_tanh ? (1 + tanhf(x[i] / 2)) / 2 : 1 / (1 + expf(-x[i]));
    if (y[i] < 1e-8f) y[i] *= variant == zeroes ? 0 : variant == doubles ? 2 : 1;
  }
}
)hip");
}

TEST_P(Contract, ALastTermShowsEvenIfTheResultRoundsItAway) {
  check({{"right"}, {"backwards"}, {"drops_it", wrong, {"setting x[4098] changes y[0] by 0,"}}},
        one_thread(R"toml(
buffers.x = { type = "bf16", size = 4099, role = "in" }
buffers.y = { type = "bf16", size = 1, role = "out" })toml"),
        R"hip(
#include <ksweep/types.h>
extern "C" __global__ void run(ks::bf16* y, const ks::bf16* x, int variant) {
  float sum = 0;
  for (int i = 0; i < 4099 - (variant == drops_it); ++i) {
    const float value = ks::to_f32(x[variant == backwards ? 4098 - i : i]);
    sum += value * value;
  }
  *y = ks::to_bf16(sum);
}
)hip");
}

TEST_P(Contract, WideIntegersStayClearOfAHiddenOverflow) {
  check({{"overflows"}, {"reduces_first"}}, R"toml(
buffers.x = { type = "u32", size = 256, role = "in" }
buffers.w = { type = "u32", size = 256, role = "in" }
buffers.y = { type = "u32", size = 256, role = "out" }
launch = [{ entry = "modulo", grid = 1, block = 256, args = ["y", "x", "w", "i32(code)"] }]
reference = [{ entry = "modulo", grid = 1, block = 256, args = ["y", "x", "w", "i32(0)"] }]
)toml",
        R"hip(
extern "C" __global__ void modulo(unsigned* y, const unsigned* x, const unsigned* w, int variant) {
  const int i = threadIdx.x;
  y[i] = (variant == overflows ? x[i] * w[i] : (x[i] % 12289) * (w[i] % 12289)) % 12289;
}
)hip");
}

TEST_P(Contract, IntegersThatMayBeIndicesKeepTheirRange) {
  // The kernel counts on the documented 0 to 255, which the reference does not.
  for (const std::string size : {"256", "1000"}) {
    std::filesystem::remove(path("results.h5"));
    check({{"clamps"},
           {"trusts", pass, {"not checked beyond 8 bits of at"}},
           {"loses_bits", wrong, {"not on wide ones"}}},
          "derived.size = " + size + R"toml(
buffers.table = { type = "i32", size = "size", role = "in" }
buffers.at = { type = "u32", size = 1000, role = "in" }
buffers.y = { type = "i32", size = 1000, role = "out" }
launch = [{ entry = "gather", grid = 10, block = 100, args = ["y", "table", "at", "i32(size)", "i32(code)"] }]
reference = [{ entry = "gather", grid = 10, block = 100, args = ["y", "table", "at", "i32(size)", "i32(0)"] }]
)toml",
          R"hip(
extern "C" __global__ void gather(int* y, const int* table, const unsigned* at, int size, int variant) {
  const int i = blockIdx.x * 100 + threadIdx.x;
  const int value = table[variant == clamps && at[i] >= size ? size - 1 : at[i]];
  y[i] = variant == loses_bits ? (short)value : value;
}
)hip");
  }
}

TEST_P(Contract, AReferenceThatCrashesOnFurtherInputsCostsOnlyThatCheck) {
  check({{"right", pass, {"not checked for dropped terms: that crashes"}}, {"doubles", wrong}},
        one_thread(R"toml(
buffers.x = { type = "f32", size = 64, role = "in" }
buffers.y = { type = "f32", size = 64, role = "out" })toml"),
        R"hip(
extern "C" __global__ void run(float* y, const float* x, int variant) {
  if (4 * x[0] == floorf(4 * x[0])) *(volatile float*)(16ull * variant) = 0;
  for (int i = 0; i < 64; ++i) y[i] = x[i] * (variant == doubles ? 2 : 1);
}
)hip");
}

TEST_P(Contract, TheSummaryNamesWhatFixedDataCannotCheck) {
  check({{"right", pass, {"not checked on other values of x"}},
         {"works_once_on_poison", wrong, {"not in a later one"}},
         {"small_rows_off", wrong, {"elements of y differ"}}},
        one_thread(R"toml(
buffers.x = { type = "f32", size = 64, role = "in", init = { element = "(i + 0.5) * (1e6 if i < 8 else 1e-2)" } }
buffers.y = { type = "f32", size = 64, role = "out" })toml"),
        R"hip(
extern "C" __global__ void run(float* y, const float* x, int variant) {
  if (variant == works_once_on_poison && y[0] == y[0]) return;
  for (int i = 0; i < 64; ++i) y[i] = x[i] * (variant == small_rows_off && i >= 8 ? 1.01f : 1);
}
)hip");
  EXPECT_TRUE(contains(ksweep("show results.h5").out, "not checked on other values of x"));
}

}  // namespace
}  // namespace ksweep::test::verdicts_test
