// Look-ups and the files of a library, with the built-in gemm and bytes that stand for its code.

#include <random>

#include "common/manifest/manifest.hpp"
#include "common/support/wire.hpp"
#include "common/sweep/sweep.hpp"
#include "interop/problems/problem_list.hpp"
#include "kernel_library/build/library_builder.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::library_test {
namespace {

using Values = std::vector<NamedValue>;

Values shape(std::int64_t m, std::int64_t n, std::int64_t k, const Values& others = {}) {
  Values values{{"type", "f32"}, {"m", m}, {"n", n}, {"k", k}};
  values.insert(values.end(), others.begin(), others.end());
  return values;
}

Point gemm_problem(const Family& family, const Values& values) {
  Scope scope(family, DeviceFacts{});
  EXPECT_TRUE(interop::fill_defaults({"gemm", values}, whole_sweep(family), scope));
  return scope.problem();
}

class Lookup : public ::testing::Test {
 protected:
  Lookup() { library_.add(load_family(builtin_family("gemm"))); }

  void add(const Values& values, std::int64_t split = 1, std::int64_t side = 32) {
    const Family& family = library_.families.front();
    const Point problem = gemm_problem(family, values);
    const Point config{"waves", side, side, 16, split, 16, 16, 1, 2, false};
    const auto planned =
        Planner(family, library_.device).plan_kernel_alone(make_trial(family, problem, config));
    const BinarySpec& spec = std::get<Plan>(planned).binaries.at(0);
    if (library_.code_for(0, spec) == nullptr)
      library_.codes.push_back({0, spec, {.code = spec.preamble}});
    library_.entries.push_back({0, problem, config, 1.0 / 3});
  }

  /// The match and the entry's position, or the reason for a miss.
  std::string answer(const Values& values) {
    const Selection selection = Selector(library_).select("gemm", values);
    if (selection.entry == nullptr) return selection.why_missed;
    return fmt::format("{} {}", selection.match_name(), selection.entry - library_.entries.data());
  }

  DeviceLibrary library_{test_device(), "cold"};
};

TEST_F(Lookup, TheNearestByLogRatioAmongValidConfigsIsChosen) {
  std::mt19937 random(library_.families.size());
  const auto size = [&] {
    return 4 * static_cast<std::int64_t>(1 + (random() % (2U << (random() % 9))));
  };
  struct Tuned {
    std::int64_t m, n, k, split;
  };
  std::vector<Tuned> all;
  for (int i = 0; i < 40; ++i) {
    const std::int64_t k = size();
    const Tuned& tuned = all.emplace_back(Tuned{size(), size(), k, k >= 128 ? 8 : 1});
    add(shape(tuned.m, tuned.n, tuned.k), tuned.split);
  }
  const auto apart = [](std::int64_t a, std::int64_t b) {
    return std::abs(std::log(static_cast<double>(a) / static_cast<double>(b)));
  };
  Selector selector(library_);
  for (int i = 0; i < 300; ++i) {
    const Tuned asked{size(), size(), size(), 0};
    double least = INFINITY;
    for (const auto& [m, n, k, split] : all) {
      if (split == 1 || asked.k >= split * 16)
        least = std::min(least, apart(m, asked.m) + apart(n, asked.n) + apart(k, asked.k));
    }
    const Selection selection = selector.select("gemm", shape(asked.m, asked.n, asked.k));
    EXPECT_NEAR(selection.distance, least, 1e-9);
    EXPECT_EQ(selection.match_name(), least == 0 ? "exact" : "nearest");
  }
}

TEST_F(Lookup, StridesAndScalarsOnlyBreakTies) {
  add(shape(64, 64, 64));
  add(shape(64, 64, 64, {{"alpha", 2.0}}));
  add(shape(64, 64, 64, {{"batch", 4}}));
  add(shape(64, 64, 80, {{"batch", 4}, {"stride_a", 0}}));
  EXPECT_EQ(answer(shape(64, 64, 64, {{"stride_a", 0}, {"stride_b", 0}, {"stride_c", 0}})),
            "exact 0");
  EXPECT_EQ(answer(shape(64, 64, 64, {{"alpha", 0.125}})), "exact 1");
  EXPECT_EQ(answer(shape(64, 64, 64, {{"beta", 1}})), "nearest 0");
  EXPECT_EQ(answer(shape(64, 64, 64, {{"lda", 4096}})), "nearest 0");
  EXPECT_EQ(answer(shape(64, 64, 64, {{"batch", 4}, {"stride_a", 0}})), "nearest 2");
}

TEST_F(Lookup, NoKernelServesAnotherTypeLayoutEpilogueOrAlignment) {
  add(shape(64, 64, 64));
  EXPECT_EQ(answer(shape(64, 64, 64, {{"out_type", "f16"}})),
            "the nearest entry has out_type=f32 bias_type=f32");
  EXPECT_EQ(answer(shape(64, 64, 64, {{"trans_b", true}})), "the nearest entry has trans_b=false");
  EXPECT_EQ(answer(shape(64, 64, 64, {{"bias", true}})), "the nearest entry has bias=false");
  EXPECT_EQ(answer(shape(64, 64, 64, {{"activation", "relu"}})),
            "the nearest entry has activation=none");
  EXPECT_EQ(answer(shape(64, 64, 63)), "it needs a code object built with VECTOR_A=4");
  add(shape(900, 900, 901), 1, 16);
  EXPECT_EQ(answer(shape(64, 64, 63)), "nearest 1");
}

TEST_F(Lookup, AnApplicationMustGiveTheSizesAndTheType) {
  add(shape(64, 64, 64));
  for (std::size_t i = 0; i < 4; ++i) {
    Values values = shape(64, 64, 64);
    const std::string name = values[i].name;
    std::erase_if(values, [&](const NamedValue& value) { return value.name == name; });
    EXPECT_TRUE(fails_with("needs a value of " + name, [&] {
      Selector(library_).select("gemm", values, Selector::Optional::settled);
    }));
  }
}

TEST_F(Lookup, ShapesInBetweenAreOddAndHaveOtherScalars) {
  add(shape(64, 64, 64));
  add(shape(1024, 64, 256));
  Selector selector(library_);
  const std::vector<Selection> between = shapes_between(library_, selector, 16);
  ASSERT_EQ(between.size(), 2U);
  const std::string problem =
      describe(info_of(library_.families[0]).problem_names, between[1].trial.problem);
  EXPECT_TRUE(contains(problem, "m=255 n=45 k=127 lda=256 ldb=64 ldc=64"));
  EXPECT_TRUE(contains(problem, "alpha=2 beta=2"));
  EXPECT_EQ(shapes_between(library_, selector, 1).size(), 1U);
}

TEST_F(Lookup, AChangedByteIsRefusedOrChangesNothing) {
  add(shape(64, 64, 64, {{"alpha", 0.1}}));
  add(shape(8, 64, 256), 2, 16);
  const Folder folder;
  const Path written = write_device_library(library_, folder / "library");
  const std::string index = read_file(written / "index.json");
  const auto rewritten = [&] {
    return read_file(write_device_library(read_library(folder / "library").at(0), folder / "copy") /
                     "index.json");
  };
  EXPECT_EQ(rewritten(), index);
  int refused = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(written)) {
    if (!file.is_regular_file()) continue;
    const std::string bytes = read_file(file);
    for (std::size_t at = 0; at < bytes.size(); at += 1 + (bytes.size() / 25)) {
      std::string changed = bytes;
      changed[at] ^= 1;
      for (const std::string& damaged : {changed, bytes.substr(0, at)}) {
        write_file(file, damaged);
        try {
          EXPECT_EQ(rewritten(), index);
        } catch (const Error& error) {
          EXPECT_TRUE(contains(error.what(), file.path().filename()));
          ++refused;
        }
      }
    }
    write_file(file, bytes);
  }
  EXPECT_GT(refused, 200);
}

TEST(Baseline, CublasLtTakesTheProblemsOfGemmAndHasItsReference) {
  const Family own = load_family(builtin_family("gemm"));
  const Family vendor = load_family(builtin_family("cublaslt"));
  const DeviceFacts device = facts_of_architecture("sm_90");
  const Point problem = gemm_problem(
      own,
      shape(24, 16, 64, {{"bias", true}, {"trans_a", true}, {"beta", 1}, {"activation", "gelu"}}));
  const Point config{"waves", 32, 32, 16, 1, 16, 16, 1, 2, false};
  Plan ours = std::get<Plan>(Planner(own, device).plan(make_trial(own, problem, config), config));
  Plan theirs = std::get<Plan>(
      Planner(vendor, device).plan(make_trial(vendor, problem, {"first"}), {"first"}));
  ours.reference.buffers.pop_back();  // The partial sums.
  ours.reference.launches.at(0).binary = 0;
  EXPECT_TRUE(wire::encode(ours.reference) == wire::encode(theirs.reference));
  EXPECT_EQ(theirs.kernel.launches.at(0).library, "cublaslt");
}

}  // namespace
}  // namespace ksweep::library_test
