// Compilers, the binary cache, and builds for GPUs that are not there.

#include <algorithm>

#include "common/support/text.hpp"
#include "tests/system/optional.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::build_test {
namespace {

class Build : public System {
 protected:
  /// Puts shell lines in front of the host compiler; they find the text to compile in `$source`.
  void wrap_compiler(const std::string& lines) {
    const std::string real = environment("KSWEEP_HOST_CXX");
    write("compiler",
          "#!/bin/sh\nfor word; do case $word in *.cpp) source=$word;; esac; done\n"
          "if [ -n \"$source\" ]; then\n" +
              lines + "\nfi\nexec " + shell_quote(real.empty() ? "c++" : real) + " \"$@\"\n");
    std::filesystem::permissions(path("compiler"), std::filesystem::perms::owner_all);
    set_variable("KSWEEP_HOST_CXX", path("compiler"));
  }

  /// Sweeps `twice` into a new file, and counts the trials whose binary came from the cache.
  std::ptrdiff_t cached_trials(const std::string& options, int exit_status = 0) {
    std::filesystem::remove(path("results.h5"));
    EXPECT_TRUE(exited(ksweep(sweep("kernel.toml", options)), exit_status));
    EXPECT_EQ(results().size(), 4U);
    return std::ranges::count_if(rows(), &Row::cached);
  }

  void expect_common_headers_build(const std::string& arch) {
    edit("twice.hip", "extern", R"hip(#include <cfloat>
#include <cmath>
#include <cstdint>
#include <ksweep/types.h>
static_assert(sizeof(int64_t) == 8 && sizeof(std::uint16_t) == 2 && 1 + FLT_EPSILON > 1);
static_assert(FLT_MAX > 3.4e38 && DBL_MIN < 2.3e-308 && sizeof(ks::Pack<float, N>) == 8);
extern)hip");
    edit("kernel.toml", "[tune]", "[tune]\nN = 2\nT = 1");
    EXPECT_TRUE(exited(ksweep("run kernel.toml -o headers.h5 --build-only --arch " + arch), 0));
  }

  void expect_families_build(const std::string& backend, const std::string& arch) {
    if (!has_compiler(backend)) GTEST_SKIP() << "the " << backend << " back end was not built";
    expect_common_headers_build(arch);
    expect_gemm_builds(backend, arch);
    expect_attention_builds(arch);
    expect_conv_builds(backend, arch);
  }

  /// Every direction and type, both widths of copies, and each number of dimensions.
  void expect_conv_builds(const std::string& backend, const std::string& arch) {
    write("conv.toml", R"toml(kernel = "conv"
[problem]
type = { values = "['f32', 'i8'] if forward else 'bf16' if for_data else 'f16'" }
spatial_dims = { values = "3 if for_data else 2" }
c = { values = "3 if type == 'bf16' else 32" }
filter_h = { values = "1 if type == 'f32' else 3" }
[tune]
BLOCK_M = 32
BLOCK_N = 32
BLOCK_K = 32
SPLIT_K = { values = "2 if for_weights else 1" }
WAVE_M = 16
WAVE_N = 32
K_PACK = 1
STAGES = 2
)toml");
    ASSERT_TRUE(exited(ksweep("run conv.toml -o conv.h5 --build-only --arch " + arch), 0));
    EXPECT_EQ(results("conv.h5").count(Status::built), 4U);
    // AMD's count includes scalar registers, which the many strides fill.
    if (backend == "hip") return;
    for (const Row& row : rows("conv.h5"))
      EXPECT_EQ(row.resources.spill_bytes, 0) << row.describe();
  }

  void expect_attention_builds(const std::string& arch) {
    write("attention.toml", R"toml(kernel = "attention"
[problem]
type = ["f16", "bf16", "f32", "i8"]
seq_len_q = 64
trans_q = { values = "type in ['bf16', 'i8']" }
trans_k = { values = "type in ['f16', 'f32']" }
trans_v = { values = "type in ['bf16', 'f32']" }
split_kv = 2
[tune]
BLOCK_M = 32
BLOCK_N = 32
BLOCK_K = 32
BLOCK_V = 32
WAVE_M = 16
WAVES_N = 2
)toml");
    ASSERT_TRUE(
        exited(ksweep("run attention.toml -o attention.h5 --build-only --arch " + arch), 0));
    EXPECT_EQ(results("attention.h5").count(Status::built), 4U);
  }

  void expect_gemm_builds(const std::string& backend, const std::string& arch) {
    write("sweep.toml", R"toml(kernel = "gemm"
problem = { type = ["f16", "f32", "i8"], m = 128 }
[tune]
BLOCK_M = 64
BLOCK_N = 32
BLOCK_K = 32
SPLIT_K = { values = "2 if type == 'f32' else 1" }
WAVE_M = 32
WAVE_N = 32
K_PACK = 1
STAGES = 2
CLUSTER = false
)toml");
    const Finished job = ksweep("run sweep.toml -o results.h5 --build-only --arch " + arch);
    ASSERT_TRUE(exited(job, 0));
    EXPECT_TRUE(contains(job.out, "registers"));
    EXPECT_EQ(results().worker(0, 0).device.backend, backend);
    EXPECT_EQ(results().worker(0, 0).device.arch, arch);
    EXPECT_EQ(results().size(), 3U);
    for (const Row& row : rows()) {
      EXPECT_TRUE(ended_as(row, Status::built));
      EXPECT_TRUE(std::isnan(row.time_us));
      // A lane holds at least 16 sums, and a block two stages of 96 lines of 32 elements.
      EXPECT_GT(row.resources.registers, 16) << row.describe();
      EXPECT_LE(row.resources.registers, 512) << row.describe();
      EXPECT_GE(row.resources.spill_bytes, 0) << row.describe();
      EXPECT_GE(row.resources.shared_bytes, 2 * 96 * 32) << row.describe();
    }
  }
};

TEST_F(Build, ACompilerThatCrashesCostsOneTrial) {
  // The first ends only the system's compiler; the second, ksweep's child that started it.
  wrap_compiler(R"sh(grep -q 'define BLOCK 8$' "$source" && ulimit -c 0 && kill -SEGV $$
grep -q 'define BLOCK 16$' "$source" && kill -ABRT $PPID && exit)sh");
  const std::string options = "--set n=100 --set BLOCK=32,8,16,64 --compilers 1";
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", options)), 1));
  EXPECT_EQ(results().size(), 4U);
  for (const Row& row : rows()) {
    const bool hit = row["BLOCK"].integer() < 32;
    EXPECT_TRUE(ended_as(row, hit ? Status::build_error : Status::pass));
    EXPECT_TRUE(!hit || contains(row.outcome.message, "the compiler was killed by signal"))
        << row.describe();
  }
}

TEST_F(Build, ACompilerThatHangsCostsOneTrial) {
  wrap_compiler(R"sh(grep -q 'define BLOCK 8$' "$source" && exec sleep 300)sh");
  // The limit holds for every build, so the slowest one, of the checking kernels, is made first.
  ASSERT_TRUE(exited(ksweep("run kernel.toml -o warm.h5 --backend host --set BLOCK=32"), 0));
  const std::string options = "--set n=100 --set BLOCK=32,8,64 --compilers 1 --build-timeout 5s";
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", options)), 1));
  EXPECT_EQ(results().size(), 3U);
  for (const Row& row : rows()) {
    const bool hit = row["BLOCK"] == 8;
    EXPECT_TRUE(ended_as(row, hit ? Status::timeout : Status::pass));
    EXPECT_TRUE(!hit || contains(row.outcome.message, "the build took longer")) << row.describe();
  }
}

TEST_F(Build, TheCacheSparesTheCompilerUntilAHeaderChanges) {
  std::filesystem::remove_all(path("cache"));
  wrap_compiler("echo >>" + shell_quote(path("builds").string()));
  const auto builds = [&] { return read_file(path("builds")).size(); };
  EXPECT_EQ(cached_trials(""), 0);
  EXPECT_EQ(builds(), 3U) << "one for each config, and the checking kernels";
  EXPECT_EQ(cached_trials(""), 4);
  EXPECT_EQ(builds(), 3U);

  edit("factor.h", "2", "3");
  EXPECT_EQ(cached_trials("", 1), 0);
  EXPECT_EQ(results().count(Status::wrong), 4U);
  EXPECT_EQ(builds(), 5U);
}

TEST_F(Build, ADamagedCacheIsBuiltAgain) {
  EXPECT_EQ(cached_trials(""), 0);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path("cache"))) {
    if (entry.is_regular_file()) std::filesystem::resize_file(entry, entry.file_size() / 2);
  }
  EXPECT_EQ(cached_trials(""), 0);
}

TEST_F(Build, CommonHeadersCompileOnTheHost) { expect_common_headers_build("wave32"); }

TEST_F(Build, TheFamiliesCompileThroughHiprtc) { expect_families_build("hip", "gfx90a"); }

TEST_F(Build, TheFamiliesCompileThroughNvrtc) { expect_families_build("cuda", "sm_90"); }

}  // namespace
}  // namespace ksweep::test::build_test
