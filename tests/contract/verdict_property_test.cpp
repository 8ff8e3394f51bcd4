// Over seeded draws of operations, types, sizes and input ranges, with no tolerance keys: every
// right variant passes, and every planted fault is found. `--gtest_random_seed=N` gives other
// draws.

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "common/support/random.hpp"
#include "tests/contract/contract.hpp"

namespace ksweep::test::verdict_property_test {
namespace {

// In the order of `verdicts/operations.hip`.
enum class Shape : std::uint8_t { elementwise, in_place, reduction, rowwise, product };
enum Kind : std::uint8_t {
  plain = 1,
  reversed,
  lanes,
  fast,
  scaled,
  zeroes_the_tail,
  drops_terms,
  lazy,
  halves_small,
  skipped,
  negated
};
constexpr std::array kRealTypes{"f16", "bf16", "f32", "f64"};
constexpr std::array kIntegerTypes{"i32", "u32", "i64", "u64"};

struct Operation {
  std::string name;
  Shape shape;
  std::vector<int> faults;
};

std::vector<Operation> real_operations() {
  using enum Shape;
  const std::vector<int> plain_faults{scaled, zeroes_the_tail, lazy};
  const std::vector<int> sum_faults{scaled, drops_terms, negated};
  return {{"axpy", elementwise, plain_faults},
          {"gelu", elementwise, plain_faults},
          {"exponential", elementwise, {scaled, halves_small}},
          {"logarithm", elementwise, plain_faults},
          {"masked", elementwise, {halves_small}},
          {"row_scales", elementwise, {halves_small}},
          {"descent", in_place, {skipped, halves_small, negated}},
          {"sum", reduction, sum_faults},
          {"dot", reduction, sum_faults},
          {"length", reduction, sum_faults},
          {"mean", reduction, sum_faults},
          {"maximum", reduction, {scaled, zeroes_the_tail}},
          {"log_sum_exp", reduction, {scaled, negated}},
          {"softmax", rowwise, plain_faults},
          {"layer_norm", rowwise, plain_faults},
          {"prefix_sum", rowwise, plain_faults},
          {"product", product, sum_faults}};
}

/// The derived parameters of one problem, as expressions.
using Draw = std::map<std::string, std::string>;

template <class T>
T pick(Random& random, const std::vector<T>& choices) {
  return choices[random.below(choices.size())];
}

Draw draw_real(Random& random, const Operation& operation) {
  const std::size_t type = random.below(kRealTypes.size());
  const bool narrow = type < 2;
  const bool sums = operation.shape == Shape::reduction || operation.shape == Shape::product;
  // A result in 16 bits has no room to show three terms among many.
  const std::uint64_t longest = sums && narrow ? 24
                                : operation.shape == Shape::reduction
                                    ? pick<std::uint64_t>(random, {100, 3000, 30000})
                                    : 400;
  const std::uint64_t n = 16 + random.below(longest);
  const std::uint64_t rows = operation.shape == Shape::product ? 6
                             : n > 3000                        ? 1
                                        : pick<std::uint64_t>(random, {1, 3, 20});
  using Range = std::pair<double, double>;
  std::vector<Range> ranges{{-1, 1}, {0, 1}, {-8, 8}, {0.5, 2}};
  if (!narrow) ranges.insert(ranges.end(), {{-40, 40}, {-0.01, 0.01}, {10, 12}});
  const Range range = pick(random, ranges);
  const std::uint64_t outputs = operation.shape == Shape::reduction ? 1
                                : operation.shape == Shape::product ? rows
                                                                    : n;
  return {{"type", fmt::format("'{}'", kRealTypes.at(type))},
          {"type_code", std::to_string(type)},
          {"n", std::to_string(n)},
          {"rows", std::to_string(rows)},
          {"outputs", std::to_string(rows * outputs)},
          {"low", fmt::format("{:#}", range.first)},
          {"high", fmt::format("{:#}", range.second)},
          {"exact_reference", type == 3 || random.below(2) == 0 ? "1" : "0"}};
}

/// A manifest's start, in which the problem parameter `draw` selects one of the draws.
std::string manifest_of(const std::vector<Draw>& draws, const std::vector<int>& variants) {
  std::string text = fmt::format(
      "name = 'operations'\nsource = '{}/tests/contract/verdicts/operations.hip'\nproblem.variant "
      "= {}\nproblem.draw = {}\n",
      KSWEEP_SOURCE_DIR, variants, std::views::iota(std::size_t{0}, draws.size()));
  for (const auto& [name, last] : draws.back()) {
    text += fmt::format("derived.{} = \"", name);
    for (std::size_t i = 0; i + 1 < draws.size(); ++i)
      text += fmt::format("{} if draw == {} else ", draws[i].at(name), i);
    text += last + "\"\n";
  }
  return text;
}

struct Tally {
  int right = 0;
  int faulty = 0;

  void add(const std::vector<Row>& rows, const std::vector<Draw>& draws, int first_fault) {
    for (const Row& row : rows) {
      const bool is_right = row["variant"].integer() < first_fault;
      const Draw& draw = draws.at(static_cast<std::size_t>(row["draw"].integer()));
      EXPECT_TRUE(ended_as(row, is_right ? Status::pass : Status::wrong))
          << fmt::format("{}", draw);
      ++(is_right ? right : faulty);
    }
  }

  void print() const { fmt::print("{} right variants, {} planted faults\n", right, faulty); }
};

std::uint64_t seed() { return static_cast<std::uint64_t>(GTEST_FLAG_GET(random_seed)); }

constexpr std::size_t kDraws = 10;

TEST_P(Contract, RightVariantsOfRealOperationsPassAndPlantedFaultsFail) {
  if (GetParam() == "host_wave64" && environment("KSWEEP_FULL_TESTS").empty())
    GTEST_SKIP() << "its blocks have one thread, as on wave32; scripts/test --full runs this";
  Random random(seed());
  Tally tally;
  const std::vector<Operation> operations = real_operations();
  for (std::size_t code = 0; code < operations.size(); ++code) {
    const Operation& operation = operations[code];
    SCOPED_TRACE(operation.name);
    std::vector<Draw> draws(kDraws);
    std::ranges::generate(draws, [&] { return draw_real(random, operation); });
    std::vector<int> variants{plain, reversed, lanes, fast};
    variants.insert(variants.end(), operation.faults.begin(), operation.faults.end());
    write("kernel.toml",
          manifest_of(draws, variants) +
              fmt::format(R"toml(
buffers.x = {{ type = "type", size = "rows * n", role = "in", init = {{ min = "low", max = "high" }} }}
buffers.w = {{ type = "type", size = "rows * n", role = "in", init = {{ min = "low", max = "high" }} }}
buffers.y = {{ type = "type", size = "outputs", role = "{1}" }}
[[launch]]
entry = "real_operation"
grid = "rows"
block = 1
args = ["y", "x", "w", "i32(type_code)", "i32({0})", "i32(variant)", "i32(n)", "i32(type == 'f64')"]
[[reference]]
entry = "real_operation"
grid = "rows"
block = 1
args = ["y", "x", "w", "i32(type_code)", "i32({0})", "i32(0)", "i32(n)", "i32(exact_reference)"]
)toml",
                          code, operation.shape == Shape::in_place ? "inout" : "out"));
    std::filesystem::remove(path("results.h5"));
    ASSERT_TRUE(exited(sweep("kernel.toml", fmt::format("--seed {}", random.below(1000))), 1));
    ASSERT_EQ(rows().size(), kDraws * variants.size());
    tally.add(rows(), draws, scaled);
  }
  tally.print();
}

TEST_P(Contract, RightVariantsOfIntegerOperationsPassAndLostBitsFail) {
  const std::vector<bool> one_result{false, true, false, true, false, true, true};
  Random random(seed());
  std::vector<Draw> draws;
  for (std::size_t code = 0; code < one_result.size(); ++code) {
    for (std::size_t type = 0; type < kIntegerTypes.size(); ++type) {
      const std::uint64_t n = 16 + random.below(400);
      const auto rows = pick<std::uint64_t>(random, {3, 20, 200});
      draws.push_back({{"operation", std::to_string(code)},
                       {"type", fmt::format("'{}'", kIntegerTypes.at(type))},
                       {"type_code", std::to_string(type)},
                       {"n", std::to_string(n)},
                       {"rows", std::to_string(rows)},
                       {"outputs", std::to_string(one_result[code] ? rows : rows * n)}});
    }
  }
  write("kernel.toml", manifest_of(draws, {0, 1, 2}) + R"toml(
buffers.x = { type = "type", size = "rows * n", role = "in" }
buffers.y = { type = "type", size = "outputs", role = "out" }
[[launch]]
entry = "integer_operation"
grid = "rows"
block = 1
args = ["y", "x", "i32(type_code)", "i32(operation)", "i32(variant)", "i32(n)"]
[[reference]]
entry = "integer_operation"
grid = "rows"
block = 1
args = ["y", "x", "i32(type_code)", "i32(operation)", "i32(0)", "i32(n)"]
)toml");
  ASSERT_TRUE(exited(sweep("kernel.toml", fmt::format("--seed {}", random.below(1000))), 1));
  ASSERT_EQ(rows().size(), 3 * draws.size());
  Tally tally;
  tally.add(rows(), draws, 2);
  tally.print();
}

}  // namespace
}  // namespace ksweep::test::verdict_property_test
