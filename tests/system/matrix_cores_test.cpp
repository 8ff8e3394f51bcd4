// All that can be shown of the vendors' matrix instructions without their GPUs.

#include <fmt/format.h>

#include "common/manifest/manifest.hpp"
#include "common/support/text.hpp"
#include "tests/system/optional.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::matrix_cores_test {
namespace {

constexpr std::array kFamilies{"gemm", "attention", "conv"};

std::string hunt_of(const std::string& family) {
  return shell_quote((install_prefix() / "share/ksweep/sweeps/hunt_").string() + family + ".toml");
}

/// The types that have an instruction there, with the start of its name in a disassembly.
std::vector<std::pair<std::string, std::string>> instructions_of(const std::string& arch) {
  if (arch == "gfx90a") {
    return {{"f16", "v_mfma_f32_16x16x16f16"},
            {"bf16", "v_mfma_f32_16x16x16bf16_1k"},
            {"f32", "v_mfma_f32_16x16x4f32"},
            {"i8", "v_mfma_i32_16x16x16i8"}};
  }
  if (arch == "gfx942" || arch == "gfx950") {
    return {{"f16", "v_mfma_f32_16x16x16_f16"},
            {"bf16", "v_mfma_f32_16x16x16_bf16"},
            {"f32", "v_mfma_f32_16x16x4_f32"},
            {"i8", "v_mfma_i32_16x16x32_i8"}};
  }
  return {{"f16", "v_wmma_f32_16x16x16_f16"},
          {"bf16", "v_wmma_f32_16x16x16_bf16"},
          {"i8", "v_wmma_i32_16x16x16_iu8"}};
}

class MatrixCores : public System, public ::testing::WithParamInterface<std::string> {
 protected:
  /// A short part of the family's bug hunt, in one binary.
  Finished hunt(const std::string& family, const std::string& type, const std::string& options) {
    std::filesystem::remove(path("results.h5"));
    return ksweep(fmt::format(
        "run {} -o results.h5 --arch {} --set type={} --set SCHEDULE=waves --max-flops 1e6 {}",
        hunt_of(family), GetParam(), type, options));
  }

  /// Of every code object in the binary cache, which it then empties.
  std::string disassembly() {
    std::string text;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path("cache"))) {
      if (!entry.is_regular_file()) continue;
      const std::string bytes = read_file(entry);
      write("code.o", bytes.substr(bytes.find("\177ELF")));
      // LLVM 19 does not know gfx950, which encodes these instructions as gfx942 does.
      const bool as_gfx942 = GetParam() == "gfx950" && bytes.find("amdgcn") != std::string::npos;
      text += program(fmt::format("llvm-objdump-19 -d {} code.o", as_gfx942 ? "--mcpu=gfx942" : ""))
                  .out;
    }
    std::filesystem::remove_all(path("cache"));
    return text;
  }

  /// Each type and each family has a turn.
  void expect_instructions_in_code() {
    std::size_t turn = 0;
    for (const auto& [type, instruction] : instructions_of(GetParam())) {
      const std::string family = kFamilies.at(turn++ % kFamilies.size());
      ASSERT_TRUE(exited(hunt(family, type, "--build-only --trials 1"), 0));
      EXPECT_TRUE(contains(disassembly(), instruction)) << family << " in " << type;
    }
  }
};

TEST_P(MatrixCores, TheFamiliesPassOnTheEmulation) {
  std::size_t turn = GetParam().size();
  for (const auto& [type, instruction] : instructions_of(GetParam())) {
    const std::string family = kFamilies.at(turn++ % kFamilies.size());
    ASSERT_TRUE(exited(hunt(family, type, "--backend host --trials 6 --timeout 1m"), 0));
    EXPECT_EQ(results().count(Status::pass), 6U) << family << " in " << type;
  }
}

TEST_P(MatrixCores, TheEmulationCatchesAWrongLayout) {
  std::filesystem::copy(builtin_family("gemm").parent_path().parent_path(), path("kernels"),
                        std::filesystem::copy_options::recursive);
  edit("kernels/gemm/kernel.toml", "\nsource =", "\ninclude_dirs = '../include'\nsource =");
  edit("kernels/include/ksweep/tile_amd.h", "return kSets == 1 ?", "return kSets != 1 ?");
  const std::string options =
      "--set type=f16 --set m=16 --set n=16 --set k=32 --set BLOCK_M=16 "
      "--set BLOCK_N=16 --set SPLIT_K=1 --trials 1 --arch " +
      GetParam();
  ASSERT_TRUE(exited(ksweep(sweep("kernels/gemm/kernel.toml", options)), 1));
  EXPECT_EQ(results().count(Status::wrong), 1U);
}

TEST_P(MatrixCores, TheSystemsHiprtcEmitsThem) {
  if (GetParam() != "gfx90a") GTEST_SKIP() << "Debian's hiprtc knows no later target";
  if (!has_compiler("hip")) GTEST_SKIP() << "the hip back end was not built";
  expect_instructions_in_code();
}

TEST_P(MatrixCores, ANewHiprtcEmitsThem) {
  if (GetParam() == "gfx90a" && environment("KSWEEP_FULL_TESTS").empty())
    GTEST_SKIP() << "the system's hiprtc covers this target; scripts/test --full runs this";
  const Path folder = install_prefix() / "tests/new-hiprtc";
  if (!std::filesystem::exists(folder / "ksweep-hip-compiler")) {
    ASSERT_FALSE(contains(environment("KSWEEP_REQUIRE_BACKENDS"), "new-rtc"));
    GTEST_SKIP() << "KSWEEP_NEW_HIPRTC was not given to CMake";
  }
  set_variable("KSWEEP_BACKEND_PATH", folder);
  expect_instructions_in_code();
}

class Rocm7 : public MatrixCores {};

TEST_P(Rocm7, EveryFamilyCompilesInEveryType) {
  if (environment("KSWEEP_FULL_TESTS").empty()) GTEST_SKIP() << "scripts/test --full runs this";
  const Path folder = install_prefix() / "tests/rocm7-hiprtc";
  ASSERT_TRUE(std::filesystem::exists(folder / "ksweep-hip-compiler"));
  set_variable("KSWEEP_BACKEND_PATH", folder);
  for (const auto& [type, instruction] : instructions_of(GetParam())) {
    for (const std::string family : kFamilies) {
      ASSERT_TRUE(exited(hunt(family, type, "--build-only --trials 1"), 0));
      EXPECT_TRUE(contains(disassembly(), instruction)) << family << " in " << type;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Amd, Rocm7, ::testing::Values("gfx942", "gfx950", "gfx1201"),
                         [](const auto& instance) { return instance.param; });

INSTANTIATE_TEST_SUITE_P(Amd, MatrixCores,
                         ::testing::Values("gfx90a", "gfx942", "gfx1100", "gfx1201"),
                         [](const auto& instance) { return instance.param; });

TEST_F(System, HoppersSchedulesCompileThroughNvrtc) {
  if (!has_compiler("cuda")) GTEST_SKIP() << "the cuda back end was not built";
  for (const std::string options :
       {"gemm --set SCHEDULE=bulk --set SPLIT_K=1 --set CLUSTER=true",
        "gemm --set SPLIT_K=1 --set CLUSTER=true --set m=384 --set BLOCK_M=64 --set BLOCK_N=96",
        "gemm --set SCHEDULE=bulk --set SPLIT_K=2", "gemm --set SCHEDULE=groups",
        "gemm --set SCHEDULE=thin --set m=1 --set SPLIT_K=4 --set CLUSTER=true",
        "attention --set SCHEDULE=bulk", "conv --set SCHEDULE=groups",
        "conv --set SCHEDULE=patch --set k=64 --set BLOCK_M=128 --set BLOCK_N=64 --set WAVE_M=32",
        "conv --set SCHEDULE=bulk --set direction=forward --set SPLIT_K=1 --set CLUSTER=true",
        "conv --set SCHEDULE=bulk --set direction=backward_data --set SPLIT_K=2",
        "conv --set SCHEDULE=bulk --set direction=backward_weight --set SPLIT_K=256"}) {
    std::filesystem::remove(path("results.h5"));
    ASSERT_TRUE(exited(ksweep("run " + options +
                              " --set type=f16 --trials 1 --build-only --arch sm_90 -o results.h5"),
                       0));
    EXPECT_TRUE(ended_as(rows().at(0), Status::built));
    EXPECT_EQ(rows().at(0).resources.spill_bytes, 0) << rows().at(0).describe();
  }
}

// A group that asks for more registers than the block was given would wait for ever.
TEST_F(System, GemmsThatTradeRegistersHaveThemAllAndSpillNone) {
  if (!has_compiler("cuda")) GTEST_SKIP() << "the cuda back end was not built";
  for (const std::string options :
       {"gemm --set type=bf16 --set k=255 --set SCHEDULE=pingpong "
        "--set BLOCK_M=128 --set BLOCK_N=144 --set WAVE_M=32",
        "scaled_gemm --set scaling_a=row --set SCHEDULE=bulk --set BLOCK_M=176 --set BLOCK_N=128 "
        "--set WAVE_M=176 --set WAVE_N=16 --set SPLIT_K=1"}) {
    std::filesystem::remove(path("results.h5"));
    ASSERT_TRUE(exited(
        ksweep("run " + options + " --trials 1 --build-only --arch sm_90 -o results.h5"), 0));
    EXPECT_EQ(rows().at(0).resources.registers, 168) << rows().at(0).describe();
    EXPECT_EQ(rows().at(0).resources.spill_bytes, 0) << rows().at(0).describe();
  }
}

}  // namespace
}  // namespace ksweep::test::matrix_cores_test
