// Launches, limits and the device language.

#include "tests/contract/contract.hpp"

namespace ksweep::test::execution_test {
namespace {

using enum Status;

TEST_P(Contract, LaunchesRunInOrderWhenTheyApply) {
  check({{"in_one_step"}, {"in_two_steps"}, {"first_step_only", wrong, {"64 never written"}}},
        R"toml(
buffers.x = { type = "f32", size = 64, role = "in" }
buffers.y = { type = "f32", size = 64, role = "out" }
buffers.middle = { type = "f32", size = 64, role = "scratch", when = "variant != 'in_one_step'" }
[[launch]]
entry = "scale"
grid = [1]
block = [64]
args = ["middle", "y", "x", "f32(6 if variant == 'in_one_step' else 2)"]
[[launch]]
when = "variant == 'in_two_steps'"
entry = "scale"
grid = [1]
block = [64]
args = ["y", "y", "middle", "f32(3)"]
[[reference]]
when = "variant == 'none of them'"
entry = "scale"
grid = [1]
block = [64]
args = ["x", "x", "x", "f32(0)"]
[[reference]]
entry = "scale"
grid = [1]
block = [64]
args = ["y", "y", "x", "f32(6)"]
)toml",
        R"hip(
// An absent buffer arrives as a null pointer.
extern "C" __global__ void scale(float* to, float* otherwise, const float* from, float factor) {
  (to != nullptr ? to : otherwise)[threadIdx.x] = factor * from[threadIdx.x];
}
)hip");
}

TEST_P(Contract, LimitsCanBeReachedButNotPassed) {
  check({{"small"},
         {"largest_block"},
         {"all_shared_memory"},
         {"block_too_large", invalid, {"block", "the device allows"}},
         {"too_much_shared_memory", invalid, {"shared memory", "the device allows"}},
         {"empty_grid", invalid, {"grid"}},
         {"more_than_memory", too_large, {"the device has"}}},
        R"toml(
derived.threads = """(device.max_block_size + (variant == 'block_too_large')
                      if variant in ['largest_block', 'block_too_large'] else 64)"""
derived.words = """(device.max_shared_bytes // 4 + (variant == 'too_much_shared_memory')
                    if variant in ['all_shared_memory', 'too_much_shared_memory'] else 1500)"""
buffers.x = { type = "i32", size = "2 ** 39 if variant == 'more_than_memory' else words", role = "in" }
buffers.y = { type = "i32", size = "words", role = "out" }
[[launch]]
entry = "reverse"
grid = ["0 if variant == 'empty_grid' else 1"]
block = ["threads"]
shared_bytes = "4 * words"
args = ["y", "x", "i32(words)"]
[[reference]]
entry = "reverse_reference"
grid = [1]
block = [1]
args = ["y", "x", "i32(words)"]
)toml",
        R"hip(
extern "C" __global__ void __launch_bounds__(1024) reverse(int* y, const int* x, int n) {
  extern __shared__ int staged[];
  for (int i = threadIdx.x; i < n; i += blockDim.x) staged[i] = x[i];
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = staged[n - 1 - i];
}
extern "C" __global__ void reverse_reference(int* y, const int* x, int n) {
  for (int i = 0; i < n; ++i) y[i] = x[n - 1 - i];
}
)hip");
}

TEST_P(Contract, ArgumentsMustMatchTheSignature) {
  check({{"right"},
         {"too_few", build_error, {"add takes 5 arguments, but the manifest passes 4"}},
         {"too_narrow", build_error, {"argument 3 of add has 8 bytes, but the manifest passes 4"}}},
        R"toml(
derived.wide = "'i32' if variant == 'too_narrow' else 'i64'"
buffers.y = { type = "f64", size = 1, role = "out" }
[[launch]]
when = "variant != 'too_few'"
entry = "add"
grid = [1]
block = [1]
args = ["y", "i8(-3)", "wide(7 if variant == 'too_narrow' else 2 ** 33)", "f32(0.5)", "f64(0.25)"]
[[launch]]
when = "variant == 'too_few'"
entry = "add"
grid = [1]
block = [1]
args = ["y", "i8(-3)", "i64(2 ** 33)", "f32(0.5)"]
[[reference]]
entry = "known"
grid = [1]
block = [1]
args = ["y"]
)toml",
        R"hip(
extern "C" __global__ void add(double* y, signed char a, long long b, float c, double d) {
  *y = a + b + d + c;
}
extern "C" __global__ void known(double* y) { *y = 8589934589.75; }
)hip");
}

TEST_P(Contract, AKernelNeedsNoExternC) {
  check({{"right"}}, R"toml(
buffers.y = { type = "i32", size = 8, role = "out" }
launch = [{ entry = "number", grid = [1], block = [8], args = ["y"] }]
reference = [{ entry = "number_all", grid = [1], block = [1], args = ["y", "i32(8)"] }]
)toml",
        R"hip(
#include <hip/hip_runtime.h>
__global__ void number(int* y) { y[threadIdx.x] = threadIdx.x; }
__global__ void number_all(int* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = i;
}
)hip");
}

TEST_P(Contract, ThreadsCooperateThroughBarriersShufflesAndAtomics) {
  // Twelve blocks of 128 threads, in three dimensions. The reference is one thread.
  check({{"tree_sum"},
         {"barrier_count"},
         {"broadcast"},
         {"shift_up"},
         {"shift_down"},
         {"butterfly"},
         {"vote"},
         {"atomic_add"},
         {"atomic_max"},
         {"atomic_swap"},
         {"wave_size"}},
        R"toml(
buffers.x = { type = "i32", size = 1536, role = "in" }
buffers.y = { type = "i32", size = 1536, role = "inout", init = 0 }
[[launch]]
entry = "together"
grid = [2, 3, 2]
block = [16, 4, 2]
args = ["y", "x", "i32(code)"]
[[reference]]
entry = "alone"
grid = [1]
block = [1]
args = ["y", "x", "i32(code)", "i32(device.wave_size)"]
)toml",
        R"hip(
extern "C" __global__ void together(int* y, const int* x, int variant) {
  __shared__ int sums[128];
  const int t = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  const int i = t + 128 * (blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z));
  int value = x[i];
  switch (variant) {
    case tree_sum:
      sums[t] = value;
      __syncthreads();
      for (int half = 64; half > 0; half /= 2) {
        if (t < half) sums[t] += sums[t + half];
        __syncthreads();
      }
      y[i] = sums[0];
      break;
    case barrier_count: y[i] = __syncthreads_count(value > 0); break;
    case broadcast: y[i] = __shfl(value, 5, 16); break;
    case shift_up: y[i] = __shfl_up(value, 3); break;
    case shift_down: y[i] = __shfl_down(value, 3); break;
    case butterfly:
      for (int mask = warpSize / 2; mask > 0; mask /= 2) value += __shfl_xor(value, mask);
      y[i] = value;
      break;
    case vote: y[i] = __popcll(__ballot(value > 0)); break;
    case atomic_add: atomicAdd(&y[i % 7], value); break;
    case atomic_max: atomicMax(&y[i % 100], value); break;
    case atomic_swap:
      if (atomicCAS(&y[i % 7], 0, 9) == 0) atomicAdd(&y[7], 1);
      break;
    case wave_size: y[i] = warpSize; break;
  }
}

extern "C" __global__ void alone(int* y, const int* x, int variant, int wave) {
  for (int i = 0; i < 1536; ++i) {
    const int lane = i % wave;
    const int group = variant == tree_sum || variant == barrier_count ? 128 : wave;
    int sum = 0, positive = 0;
    for (int j = i - i % group, end = j + group; j < end; ++j) sum += x[j], positive += x[j] > 0;
    switch (variant) {
      case tree_sum: case butterfly: y[i] = sum; break;
      case barrier_count: case vote: y[i] = positive; break;
      case broadcast: y[i] = x[i - i % 16 + 5]; break;
      case shift_up: y[i] = x[lane < 3 ? i : i - 3]; break;
      case shift_down: y[i] = x[lane + 3 < wave ? i + 3 : i]; break;
      case atomic_add: y[i % 7] += x[i]; break;
      case atomic_max: if (x[i] > y[i % 100]) y[i % 100] = x[i]; break;
      case atomic_swap: y[i] = i < 7 ? 9 : i == 7 ? 7 : 0; break;
      case wave_size: y[i] = wave; break;
    }
  }
}
)hip");
  const Results all = results();
  if (on_host()) {
    EXPECT_EQ("host_wave" + std::to_string(all.worker(0, 0).device.wave_size), GetParam());
  }
}

TEST_P(Contract, DeviceMathGivesKnownValues) {
  check({{"right"}}, R"toml(
buffers.y = { type = "f32", size = 18, role = "out", tolerance = { absolute = 1e-5, relative = 0 } }
launch = [{ entry = "compute", grid = [1], block = [1], args = ["y", "f32(0.5)"] }]
reference = [{ entry = "known", grid = [1], block = [1], args = ["y"] }]
)toml",
        R"hip(
extern "C" __global__ void compute(float* y, float x) {
  const float values[] = {sqrtf(x),       rsqrtf(x),        expf(x),       __expf(x),
                          exp2f(x),       logf(x),          sinf(x),       cosf(x),
                          tanhf(x),       erff(x),          powf(x, 3.f),  fmaf(x, x, 1.f),
                          floorf(-x),     fabsf(-x),        fmaxf(x, 2.f), __fdividef(1, x),
                          (float)exp(-1.0 * x), (float)min(__popc(__float_as_int(x)), 9)};
  for (int i = 0; i < 18; ++i) y[i] = values[i];
}
extern "C" __global__ void known(float* y) {
  const float values[] = {0.7071068f, 1.4142136f, 1.6487213f, 1.6487213f,
                          1.4142136f, -0.6931472f, 0.4794255f, 0.8775826f,
                          0.4621172f, 0.5204999f, 0.125f, 1.25f,
                          -1, 0.5f, 2, 2,
                          0.6065307f, 6};
  for (int i = 0; i < 18; ++i) y[i] = values[i];
}
)hip");
}

}  // namespace
}  // namespace ksweep::test::execution_test
