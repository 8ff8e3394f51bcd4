// Gives GPUs to ranks through the real HIP runtime, over a stand-in for its kernel driver.

#include <fmt/format.h>

#include <set>

#include "common/support/text.hpp"
#include "tests/cluster/cluster.hpp"
#include "tests/cluster/loopback.hpp"

namespace ksweep::test::hip_runtime_test {
namespace {

/// The GPUs' PCI buses are their numbers from 1.
using Buses = std::multiset<int>;

constexpr std::string_view kGpuProperties = R"(simd_count 440
simd_per_cu 4
mem_banks_count 1
caches_count 2
io_links_count 1
max_waves_per_simd 8
lds_size_in_kb 64
wave_front_size 64
array_count 8
simd_arrays_per_engine 1
cu_per_simd_array 14
max_slots_scratch_cu 32
gfx_target_version 90010
vendor_id 4098
device_id 29708
capability 8192
max_engine_clk_fcompute 1700
)";

bool has_hip() {
  const bool built =
      std::filesystem::exists(install_prefix() / "libexec/ksweep/ksweep-hip-executor");
  EXPECT_TRUE(built || !contains(environment("KSWEEP_REQUIRE_BACKENDS"), "hip"));
  return built;
}

/// Four GPUs, and a command family whose trials each note the GPUs that HIP shows them.
void set_up_machine(Workspace& workspace) {
  workspace.write("kfd/generation_id", "1\n");
  workspace.write("kfd/system_properties", "platform_oem 0\n");
  workspace.write("kfd/nodes/0/gpu_id", "0\n");
  workspace.write("kfd/nodes/0/properties", "cpu_cores_count 1\nmem_banks_count 1\n");
  workspace.write("kfd/nodes/0/mem_banks/0/properties", "heap_type 0\nsize_in_bytes 17179869184\n");
  for (int bus = 1; bus <= 4; ++bus) {
    const auto write = [&](std::string_view file, const std::string& text) {
      workspace.write(fmt::format("kfd/nodes/{}/{}", bus, file), text);
    };
    write("gpu_id", fmt::format("{}\n", 999 + bus));
    write("properties", fmt::format("{}location_id {}\ndrm_render_minor {}\nunique_id {}\n",
                                    kGpuProperties, 256 * bus, 127 + bus, bus));
    write("mem_banks/0/properties", "heap_type 1\nsize_in_bytes 68719476736\n");
    write("caches/0/properties", "level 1\nsize 16\ntype 9\n");
    write("caches/1/properties", "level 2\nsize 8192\ntype 9\n");
    write("io_links/0/properties", fmt::format("type 2\nnode_from {}\nnode_to 0\nflags 1\n", bus));
  }
  keep_to_loopback(workspace);
  const Path stand_ins = install_prefix() / "tests/stand-in";
  workspace.set_variable("LD_PRELOAD", fmt::format("{0}/libksweep-stand-in-network.so "
                                                   "{0}/libksweep-stand-in-kfd.so",
                                                   stand_ins.string()));
  workspace.set_variable("STAND_IN_KFD", workspace.path("kfd"));
  workspace.set_variable("HSA_ENABLE_SDMA", "0");
  workspace.set_variable("KSWEEP_PROGRAM", install_prefix() / "bin/ksweep");
  workspace.write("kernel.toml", R"toml(name = "look"
problem.n = { min = 1, max = 8 }
[command]
probe = { n = 1 }
[command.run]
args = ["sh", "-c", "$KSWEEP_PROGRAM devices --backend hip | tee $STAND_IN_KFD/seen{n} | grep -c gfx90a"]
pass = "^1$"
)toml");
}

/// The ranks have these GPUs, and each trial saw only its rank's.
void expect_buses(const Workspace& workspace, const Buses& expected) {
  const Results results = workspace.results();
  const auto& workers = results.runs().back().workers;
  Buses buses;
  for (const WorkerInfo& worker : workers) buses.insert(std::stoi(worker.device.address.substr(5)));
  EXPECT_EQ(buses, expected);
  EXPECT_EQ(results.count(Status::pass), 8U);
  for (const Row& row : workspace.rows()) {
    const std::string seen = read_file(workspace.path("kfd/seen" + row["n"].str()));
    EXPECT_EQ(split(trim(seen), '\n').size(), 2U) << seen;
    EXPECT_TRUE(contains(seen, workers.at(static_cast<std::size_t>(row.rank)).device.address));
  }
}

struct Visibility {
  std::string variables;
  Buses buses;
};

TEST(HipRuntime, EachRankGetsAGpuOfItsOwnUnderEachCombinationOfVariables) {
  if (!has_hip()) GTEST_SKIP() << "the hip back end was not built";
  // The words are the lists of ROCR_, HIP_ and CUDA_VISIBLE_DEVICES.
  for (const auto& [variables, buses] : std::vector<Visibility>{{"- - -", {1, 2, 3, 4}},
                                                                {"1,3 - -", {2, 4}},
                                                                {"- 3,2 -", {3, 4}},
                                                                {"- - 1,2", {2, 3}},
                                                                {"- 0,3 1,2", {1, 4}},
                                                                {"1,2,3 2,1 -", {3, 4}},
                                                                {"1,2,3 - 0,2", {2, 4}},
                                                                {"2,3 2,3 -", {3, 4}},
                                                                {"1 - 1", {2}},
                                                                {"1,2 1,2 1,2", {2, 3}}}) {
    SCOPED_TRACE(variables);
    Workspace workspace;
    set_up_machine(workspace);
    const auto lists = words(variables);
    for (std::size_t i = 0; const std::string name : {"ROCR", "HIP", "CUDA"}) {
      if (const std::string list(lists.at(i++)); list != "-")
        workspace.set_variable(name + "_VISIBLE_DEVICES", list);
    }
    const auto ranks = static_cast<int>(buses.size());
    ASSERT_TRUE(exited(workspace.ksweep("run kernel.toml -o results.h5", ranks), 0));
    expect_buses(workspace, buses);
  }
}

TEST(HipRuntime, AJobThatHoldsGpusNeverFallsBackToTheCpu) {
  if (!has_hip()) GTEST_SKIP() << "the hip back end was not built";
  Workspace workspace;
  set_up_machine(workspace);
  workspace.set_variable("ROCR_VISIBLE_DEVICES", "0");
  workspace.set_variable("CUDA_VISIBLE_DEVICES", "77");
  const Finished refused = workspace.ksweep("run kernel.toml -o results.h5");
  EXPECT_TRUE(exited(refused, 2));
  EXPECT_TRUE(contains(refused.err, "the job holds GPUs"));
  EXPECT_TRUE(contains(refused.err, "CUDA_VISIBLE_DEVICES='77'"));
  EXPECT_FALSE(std::filesystem::exists(workspace.path("results.h5")));
}

class HipUnderSlurm : public Cluster {};

TEST_F(HipUnderSlurm, FourTasksGetFourGpusWithTypedAndUntypedRequests) {
  if (!has_hip()) GTEST_SKIP() << "the hip back end was not built";
  set_up_machine(*this);
  for (const std::string request :
       {"--gpus=4 many_nodes", "--gpus=mi250:4 many_nodes", "--gpus-per-node=mi250:4 many_nodes",
        "--gres=gpu:mi250:4 many_nodes", "--gpus=mi250:4 one_node"}) {
    SCOPED_TRACE(request);
    std::filesystem::remove(path("results.h5"));
    const auto parts = words(request);
    const Path script = Path(KSWEEP_SOURCE_DIR) / "slurm" / fmt::format("{}.sbatch", parts.at(1));
    const std::string job = sbatch(fmt::format("-N 1 {} {} kernel.toml -o results.h5", parts.at(0),
                                               shell_quote(script.string())));
    ASSERT_TRUE(exited(wait_for_end(job), 0));
    expect_buses(*this, {1, 2, 3, 4});
  }
}

}  // namespace
}  // namespace ksweep::test::hip_runtime_test
