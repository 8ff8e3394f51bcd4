#include "common/plan/planner.hpp"

#include <algorithm>

#include "common/plan/tolerance.hpp"
#include "common/support/random.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::planner_test {
namespace {

constexpr const char* kManifest = R"toml(name = "scale"
source = "scale.hip"
flops = "2 * n"
specialize = ["WAVES"]
constraints = ["BLOCK >= device.wave_size"]
[problem]
type = ["f16", "f32"]
n = 1000
[tune]
BLOCK = [64, 128]
SPLIT = [1, 2]
[derived]
WAVES = "BLOCK // device.wave_size"
extra = "n // (SPLIT - 1)"
[buffers]
x = { type = "type", role = "in", shape = [3, "n"] }
y = { type = "'f32' if n > 5 else type", role = "out", shape = [3, "n"], strides = ["n + 8", 1] }
sums = { type = "f32", role = "scratch", size = "extra", when = "SPLIT > 1", init = 0 }
[[launch]]
entry = "scale"
grid = ["ceil_div(n, BLOCK)", "SPLIT"]
block = ["BLOCK"]
shared_bytes = "4 * BLOCK"
args = ["x", "y", "sums", "i32(n)"]
[[launch]]
entry = "fill"
when = "SPLIT > 1"
grid = [1]
block = [1]
args = ["sums"]
[[reference]]
entry = "plain"
source = "plain.hip"
grid = [1]
block = ["BLOCK"]
args = ["x", "y"]
)toml";

std::variant<Plan, Refusal> planned(const Point& config, const std::string& from = "",
                                    const std::string& to = "") {
  const Family family = family_of(replaced(kManifest, from, to));
  return Planner(family, test_device()).plan(make_trial(family, {"f16", 1000}, config), {64, 1});
}

/// `status: message` for the manifest with one text replaced.
std::string refusal(const std::string& from, const std::string& to) {
  const auto refused = std::get<Refusal>(planned({128, 1}, from, to));
  return std::string(name_of(refused.status)) + ": " + refused.message;
}

TEST(Planner, EvaluatesALaunch) {
  const auto plan = std::get<Plan>(planned({128, 2}));
  const Launch& launch = plan.kernel.launches.at(0);
  EXPECT_EQ(launch.grid, (Extent{8, 2, 1}));
  EXPECT_EQ(launch.block, (Extent{128, 1, 1}));
  EXPECT_EQ(launch.shared_bytes, 512);
  EXPECT_EQ(std::get<BufferArgument>(launch.arguments.at(1)).buffer, 1U);
  EXPECT_EQ(std::get<ScalarArgument>(launch.arguments.at(3)).bytes, std::string("\xe8\x03\0\0", 4));
  EXPECT_EQ(plan.flops, 2000);
}

TEST(Planner, EvaluatesTypesShapesAndStrides) {
  const auto buffers = std::get<Plan>(planned({64, 1})).kernel.buffers;
  EXPECT_EQ(buffers[0].type, ElementType::f16);
  EXPECT_EQ(buffers[0].axes[0].stride, 1000);
  EXPECT_EQ(buffers[0].init_range, (std::array{-1.0, 1.0}));
  EXPECT_EQ(buffers[1].type, ElementType::f32);
  EXPECT_EQ(buffers[1].elements(), 3000);
  EXPECT_EQ(buffers[1].span(), 3016);
  EXPECT_FALSE(buffers[1].init_range);
}

TEST(Planner, WhenLeavesOutBuffersAndLaunchesUnevaluated) {
  const Program whole = std::get<Plan>(planned({64, 1})).kernel;
  EXPECT_EQ(whole.launches.size(), 1U);
  EXPECT_FALSE(whole.buffers[2].present);
  const Program split = std::get<Plan>(planned({64, 2})).kernel;
  EXPECT_EQ(split.launches.size(), 2U);
  EXPECT_EQ(split.buffers[2].elements(), 1000);
  EXPECT_EQ(split.buffers[2].init_range, (std::array{0.0, 0.0}));
}

TEST(Planner, TheReferenceIsBuiltAndLaunchedWithItsOwnConfig) {
  const auto plan = std::get<Plan>(planned({128, 2}));
  ASSERT_EQ(plan.binaries.size(), 2U);
  EXPECT_EQ(plan.kernel_binaries, 1U);
  EXPECT_EQ(plan.binaries[0].preamble, "#define BLOCK 128\n#define SPLIT 2\n#define WAVES 2\n");
  EXPECT_EQ(plan.binaries[1].preamble, "#define BLOCK 64\n#define SPLIT 1\n#define WAVES 1\n");
  EXPECT_EQ(plan.reference.launches.at(0).threads(), 64);
  EXPECT_FALSE(plan.reference.buffers[2].present);
}

TEST(Planner, OnlyMacrosTellBinariesApart) {
  const Family family = family_of(kManifest);
  Planner planner(family, test_device());
  const auto key = planner.binary_key(make_trial(family, {"f16", 10}, {64, 1}));
  EXPECT_EQ(key, planner.binary_key(make_trial(family, {"f16", 20}, {64, 1})));
  EXPECT_NE(key, planner.binary_key(make_trial(family, {"f16", 10}, {64, 2})));
}

TEST(Scope, ADerivedValueFollowsAParameterToAnEqualValueOfAnotherKind) {
  const Family family = family_of(replaced(kManifest, "n // (SPLIT - 1)", "n"));
  Scope scope(family, test_device());
  for (const Value& n : {Value(1), Value(1), Value(1.0), Value(true), Value(0.0), Value(-0.0)}) {
    scope.set(1, n);
    EXPECT_EQ(scope.lookup(family.slot_of("extra")).repr(), n.repr());
  }
}

TEST(Planner, WhatDoesNotApplyIsInvalid) {
  EXPECT_EQ(refusal("4 * BLOCK", "65537"),
            "invalid: scale: shared memory is 65537; the device allows 0 to 65536");
  EXPECT_TRUE(std::holds_alternative<Plan>(planned({1024, 1}, "4 * BLOCK", "65536")));
  EXPECT_TRUE(
      contains(refusal("[\"BLOCK\"]", "[64, 32]"), "invalid: scale: the block's size is 2048"));
  EXPECT_TRUE(
      contains(refusal("\"SPLIT\"]", "65536]"), "invalid: scale: a side of the grid is 65536"));
  EXPECT_TRUE(contains(refusal("\"SPLIT\"]", "0]"), "invalid: scale: a side of the grid is 0"));
  EXPECT_EQ(refusal("i32(n)", "i8(n)"), "invalid: the argument 1000 does not fit in i8");
  EXPECT_EQ(refusal("n + 8", "n - 1"), "invalid: elements of the output y overlap");
  EXPECT_EQ(refusal(">=", "<"), "invalid: on this device, \"BLOCK < device.wave_size\" is false");
}

TEST(Planner, WhatDoesNotFitIsTooLarge) {
  EXPECT_TRUE(
      contains(refusal("[3, \"n\"]", "['2 ** 35']"), "too_large: checking it needs 128 GiB"));
  EXPECT_EQ(refusal("[3, \"n\"]", "['2 ** 62', '2 ** 62']"),
            "too_large: x has more than 2^40 elements");
}

TEST(Planner, ABrokenExpressionNamesItsLineAndTheValues) {
  for (const char* part : {"kernel.toml:23: ", "division by zero", "SPLIT=1"}) {
    EXPECT_TRUE(fails_with(part, [] { planned({64, 1}, "4 * BLOCK", "4 // (SPLIT - 1)"); }));
  }
}

TEST(Trial, TheIdFollowsTheContentAlone) {
  const Family family = family_of(kManifest);
  const TrialId id = make_trial(family, {"f16", 8}, {64, 1}).id;
  EXPECT_EQ(id, make_trial(family, {"f16", 8.0}, {64, true}).id);
  EXPECT_EQ(id,
            make_trial(family_of(replaced(kManifest, "[64, 128]", "64")), {"f16", 8}, {64, 1}).id);
  EXPECT_NE(id, make_trial(family, {"f16", 8}, {1, 64}).id);
  EXPECT_NE(id,
            make_trial(family_of(replaced(kManifest, "scale", "other")), {"f16", 8}, {64, 1}).id);
}

Buffer output(ElementType type, std::size_t reduction) {
  Buffer buffer{.name = "y", .present = true, .type = type, .role = Role::out, .axes = {{64, 1}}};
  buffer.tolerance.reduction = static_cast<double>(reduction);
  return buffer;
}

Tolerance at_scale(Buffer buffer, double scale) {
  buffer.tolerance.scale = scale;
  return tolerance_of(buffer.type, buffer.tolerance);
}

/// 64 dot products of numbers between -1 and 1, in f32.
class Sums {
 public:
  explicit Sums(std::size_t length) : terms_(64, std::vector<float>(length)) {
    Random random(length);
    const auto uniform = [&] {
      return (static_cast<float>(random.below(1U << 24U)) * 0x1p-23F) - 1;
    };
    double squares = 0;
    for (auto& terms : terms_) {
      for (float& term : terms) term = uniform() * uniform();
      expected_.push_back(sum(terms, 1, 0));
      squares += expected_.back() * expected_.back();
    }
    tolerance_ = at_scale(output(ElementType::f32, length), std::sqrt(squares / 64));
  }

  /// How many are wrong if summed in `lanes` interleaved parts, without the first `dropped` terms.
  [[nodiscard]] int wrong(std::size_t lanes, std::size_t dropped) const {
    int count = 0;
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      const double error = std::abs(sum(terms_[i], lanes, dropped) - expected_[i]);
      if (error > tolerance_.absolute + (tolerance_.relative * std::abs(expected_[i]))) ++count;
    }
    return count;
  }

 private:
  static double sum(const std::vector<float>& terms, std::size_t lanes, std::size_t first) {
    float total = 0;
    for (std::size_t lane = lanes; lane-- > 0;) {
      float part = 0;
      for (std::size_t i = first + lane; i < terms.size(); i += lanes) part += terms[i];
      total += part;
    }
    return total;
  }

  std::vector<std::vector<float>> terms_;
  std::vector<double> expected_;
  Tolerance tolerance_;
};

TEST(Tolerance, NoOrderOfSummingFails) {
  for (const std::size_t length : {1U, 3U, 100U, 4096U, 32768U}) {
    const Sums sums(length);
    for (const std::size_t lanes : {std::size_t{2}, std::size_t{64}, length}) {
      EXPECT_EQ(sums.wrong(lanes, 0), 0) << length << " terms in " << lanes << " lanes";
    }
  }
}

TEST(Tolerance, OneDroppedTermShowsInMostOfATile) {
  for (const std::size_t length : {1U, 100U, 4096U, 16384U})
    EXPECT_GT(Sums(length).wrong(1, 1), 32) << length;
}

bool accepts(const Buffer& buffer, double expected, double got) {
  const Tolerance tolerance = at_scale(buffer, std::abs(expected));
  return std::abs(got - expected) <= tolerance.absolute + (tolerance.relative * std::abs(expected));
}

TEST(Tolerance, NoLengthOrAccumulatorExcusesALostResult) {
  Buffer sum = output(ElementType::f32, std::size_t{1} << 24U);
  EXPECT_FALSE(accepts(sum, 8e6, 7.9e6));
  sum.tolerance.matrix_units = true;
  sum.tolerance.accumulate = ElementType::f16;
  EXPECT_FALSE(accepts(sum, 8e6, 4e6));
}

TEST(Planner, TheReferenceFollowsTheConfigOnlyIfASharedBufferDoes) {
  const auto reference_block = [](const std::string& stride) {
    return std::get<Plan>(planned({128, 1}, "n + 8", stride)).reference.launches.at(0).threads();
  };
  EXPECT_EQ(reference_block("n + 8"), 64);
  EXPECT_EQ(reference_block("n + BLOCK"), 128);
}

TEST(Planner, KeysThatWouldBeIgnoredAreRefused) {
  const auto with = [](const char* from, const char* to) {
    return [=] { planned({64, 1}, from, to); };
  };
  EXPECT_TRUE(fails_with("move 'constraints' above",
                         with("[derived]", "constraints = ['n > 1']\n[derived]")));
  EXPECT_TRUE(fails_with("'scale' applies only to an output",
                         with("role = \"in\"", "scale = 1, role = 'in'")));
  EXPECT_TRUE(fails_with("y is real", with("strides", "accumulate = 'i32', strides")));
}

TEST(Tolerance, IntegersAreExactAndTheManifestsFiguresWin) {
  const Tolerance exact = at_scale(output(ElementType::i32, 4096), 1e6);
  EXPECT_EQ(exact.absolute + exact.relative, 0);
  const auto plan = std::get<Plan>(
      planned({64, 1}, "strides", "tolerance = { absolute = 0.5, relative = 0 }, strides"));
  const Tolerance given = at_scale(plan.kernel.buffers[1], 10);
  EXPECT_EQ(given.absolute, 0.5);
  EXPECT_EQ(given.relative, 0);
}

TEST(Tolerance, WithoutAReductionLengthItAllowsForThousandsOfTerms) {
  const auto reduction = [](const std::string& shape) {
    return std::get<Plan>(planned({64, 1}, "[3, \"n\"]", shape))
        .kernel.buffers[1]
        .tolerance.reduction;
  };
  EXPECT_EQ(reduction("[3, 'n']"), 4096);
  EXPECT_EQ(reduction("[3, 'n', 50000]"), 50000);
}

}  // namespace
}  // namespace ksweep::planner_test
