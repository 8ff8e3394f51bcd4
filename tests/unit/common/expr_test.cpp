#include "common/expr/expression.hpp"
#include "common/support/error.hpp"
#include "common/support/random.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::expr_test {
namespace {

/// Binds `a` and `b`, and counts the look-ups.
class TwoNames final : public Bindings {
 public:
  TwoNames(Value a, Value b) : values_{std::move(a), std::move(b)} {}
  const Value& lookup(std::size_t slot) override {
    ++lookups;
    return values_.at(slot);
  }
  int lookups = 0;

 private:
  Point values_;
};

Expression parse(const std::string& text) {
  return {text, "kernel.toml:7", [](std::string_view name) -> std::size_t {
            if (name != "a" && name != "b") fail("unknown name '{}'", name);
            return name == "a" ? 0 : 1;
          }};
}

Value evaluate(const std::string& text, const Value& a = 0, const Value& b = 0) {
  TwoNames names(a, b);
  return parse(text).evaluate(names);
}

using Cases = std::initializer_list<std::pair<const char*, const char*>>;

void expect_values(Cases cases) {
  for (const auto& [text, value] : cases) EXPECT_EQ(evaluate(text).repr(), value) << text;
}

void expect_errors(Cases cases) {
  for (const auto& row : cases) {
    EXPECT_TRUE(fails_with(row.second, [&] { evaluate(row.first); })) << row.first;
  }
}

TEST(Expression, DivisionRoundsDownAndTheRemainderHasTheDivisorsSign) {
  expect_values({{"7 // 2", "3"},
                 {"-7 // 2", "-4"},
                 {"7 // -2", "-4"},
                 {"-7 // -2", "3"},
                 {"-8 // 2", "-4"},
                 {"7 % 3", "1"},
                 {"-7 % 3", "2"},
                 {"7 % -3", "-2"},
                 {"-7 % -3", "-1"},
                 {"7 / 2", "3.5"},
                 {"-7.5 // 2", "-4"},
                 {"-7.5 % 2", "0.5"},
                 {"1 // 0.1", "9"},
                 {"ceil_div(7, 2)", "4"},
                 {"ceil_div(8, 2)", "4"},
                 {"ceil_div(-7, 2)", "-3"}});
}

TEST(Expression, ComprehensionsBindTheirOwnName) {
  expect_values({{"[2**i for i in range(0, 4)]", "[1, 2, 4, 8]"},
                 {"[1] + [pow(i, 2) for i in range(6) if i % 2]", "[1, 1, 9, 25]"},
                 {"[1 if i else 2 for i in [0, 1]]", "[2, 1]"},
                 {"[[i * j for j in range(i)] for i in (1, 3)]", "[[0], [0, 3, 6]]"},
                 {"[a + 1 for a in [a, 5]] + [a]", "[1, 6, 0]"},
                 {"[i for i in []]", "[]"}});
  expect_errors({{"[i for i in range(3)] + [i]", "unknown name 'i'"},
                 {"[i for i in 3]", "expected a list"},
                 {"[i for 1 in [1]]", "expected a name after 'for'"},
                 {"[range(9999) for i in range(9999)]", "more than 4000000 items"}});
}

TEST(Expression, QuotientAndRemainderRebuildTheDividend) {
  Random random(1);
  for (int i = 0; i < 500; ++i) {
    const std::int64_t a = static_cast<std::int64_t>(random.next()) / 4;
    const auto b = static_cast<std::int64_t>(1 + random.below(1000)) * (i % 2 == 0 ? 1 : -1);
    ASSERT_EQ(evaluate("a // b * b + a % b", a, b), Value(a)) << b;
    ASSERT_TRUE(evaluate("0 <= a % b < b or b < a % b <= 0", a, b).truthy()) << a << " % " << b;
  }
}

TEST(Expression, PrecedenceIsPythons) {
  expect_values({{"1 + 2 * 3", "7"},
                 {"(1 + 2) * 3", "9"},
                 {"10 - 3 - 2", "5"},
                 {"-2 ** 2", "-4"},
                 {"2 ** -1", "0.5"},
                 {"2 ** 3 ** 2", "512"},
                 {"2 * 7 // 4", "3"},
                 {"1 << 2 + 1", "8"},
                 {"1 | 6 ^ 3 & 2", "5"},
                 {"6 & 3 == 2", "true"},
                 {"~5", "-6"},
                 {"-9 >> 1", "-5"},
                 {"not 1 == 2", "true"},
                 {"1 or 0 and 0", "1"},
                 {"not 0 and 0", "0"},
                 {"1 if 0 else 2 if 0 else 3", "3"},
                 {"1 + 1 if 0 else 5", "5"}});
}

TEST(Expression, ComparisonsChain) {
  expect_values({{"1 < 2 < 3", "true"},
                 {"3 > 2 > 1", "true"},
                 {"1 < 3 < 2", "false"},
                 {"2 == 2 == 2", "true"},
                 {"(2 == 2) == 2", "false"},
                 {"1 != 2 != 1", "true"},
                 {"2 <= 2 >= 2", "true"}});
  TwoNames names(2, 0);
  EXPECT_TRUE(parse("1 < a < 3").evaluate(names).truthy());
  EXPECT_EQ(names.lookups, 1);
}

TEST(Expression, WhatIsNotNeededIsNotEvaluated) {
  expect_values({{"0 and 1 // 0", "0"},
                 {"5 or 1 // 0", "5"},
                 {"2 and 3", "3"},
                 {"'' or 'x'", "'x'"},
                 {"1 if True else 1 // 0", "1"},
                 {"1 // 0 if [] else 2", "2"},
                 {"2 < 1 < 1 // 0", "false"}});
}

TEST(Expression, HasTextsListsAndFunctions) {
  expect_values({{"'f' + \"16\"", "'f16'"},
                 {"'f16' in ['f16', 'f32']", "true"},
                 {"3 not in (1, 2)", "true"},
                 {"'16' in 'bf16'", "true"},
                 {"[1, 2, 3][-1]", "3"},
                 {"[a] + [2]", "[0, 2]"},
                 {"(1,)", "[1]"},
                 {"[1, 2] < [1, 3]", "true"},
                 {"min(3, 1, 2)", "1"},
                 {"max([3, 7.5])", "7.5"},
                 {"abs(-3)", "3"},
                 {"gcd(12, -18)", "6"},
                 {"int(-2.7)", "-2"},
                 {"log2(8)", "3"},
                 {"sqrt(2.25)", "1.5"},
                 {"len('abc')", "3"},
                 {"range(3)", "[0, 1, 2]"},
                 {"range(7, 0, -3)", "[7, 4, 1]"},
                 {"range(3, 1)", "[]"}});
}

TEST(Expression, NumbersCompareByValueWhateverTheirKind) {
  expect_values({{"1 == 1.0 == True", "true"},
                 {"True + True", "2"},
                 {"1 == '1'", "false"},
                 {"0x1e+1_000", "1030"},
                 {"1e-1 + .4", "0.5"},
                 {"2 ** 53 + 1 == 2 ** 53", "false"}});
}

TEST(Expression, IntegersAreExactUpTo64BitsAndNeverWrap) {
  expect_values({{"2 ** 62 - 1 + 2 ** 62", "9223372036854775807"},
                 {"(-2) ** 63", "-9223372036854775808"},
                 {"(-2) ** 63 % -1", "0"},
                 {"1 ** 9223372036854775807", "1"}});
  for (const char* text :
       {"2 ** 63", "2 ** 62 + 2 ** 62", "(-2) ** 63 - 1", "2 ** 32 * 2 ** 32", "1 << 64",
        "(-2) ** 63 // -1", "abs((-2) ** 63)", "9 ** 9 ** 9", "9223372036854775808"}) {
    expect_errors({{text, "64 bits"}});
  }
}

TEST(Expression, ASyntaxErrorNamesThePlaceTheTextAndTheCause) {
  expect_errors({{"a +", "kernel.toml:7: in \"a +\": a value is missing at the end"},
                 {"", "a value is missing"},
                 {"(1", "expected ')' at the end"},
                 {"1 2", "unexpected '2'"},
                 {"a = 1", "unexpected '='"},
                 {"1 if a", "expected 'else'"},
                 {"'abc", "a quote is not closed"},
                 {"a && b", "write 'and' and 'or'"},
                 {"c", "unknown name 'c'"},
                 {"12x", "'12x' is not a number"},
                 {"open('x')", "unknown function 'open'"},
                 {"ceil_div(1)", "ceil_div does not take 1 argument"}});
}

TEST(Expression, AnImpossibleOperationSaysWhy) {
  expect_errors({{"1 // 0", "division by zero"},
                 {"1 % 0", "division by zero"},
                 {"1 / 0.0", "division by zero"},
                 {"0 ** -1", "division by zero"},
                 {"1 + 'x'", "expected a number, not 'x'"},
                 {"[1][1]", "index 1 is out of range"},
                 {"1 << -1", "negative shift count"},
                 {"1.5 & 1", "expected an integer, not 1.5"},
                 {"min([])", "the list is empty"},
                 {"sqrt(-1)", "not a finite real number"},
                 {"log2(0)", "above zero"}});
}

TEST(Expression, DepthAndLengthAreBounded) {
  EXPECT_EQ(evaluate(std::string(100, '(') + "1" + std::string(100, ')')), Value(1));
  for (const char opener : {'(', '[', '-'}) {
    EXPECT_TRUE(fails_with("nested more than 100 deep", [&] { parse(std::string(9000, opener)); }));
  }
  std::string sum = "1";
  for (int i = 1; i < 20'000; ++i) sum += "+1";
  EXPECT_EQ(evaluate(sum), Value(20'000));
  EXPECT_TRUE(fails_with("longer than 65536", [&] { parse(sum + sum); }));
  expect_errors({{"range(10 ** 12)", "longer than 1000000"}});
}

TEST(Expression, ListsThatShareTheirItemsAreBoundedToo) {
  std::string doubled = "[1]";
  for (int i = 0; i < 40; ++i) doubled = "[[x, x] for x in " + doubled + "]";
  EXPECT_TRUE(fails_with("more than 4000000 items", [&] { evaluate(doubled); }));
}

TEST(Expression, GivesTheStridesOfALayout) {
  expect_values({{"dense_strides('HWC', 'CHW', [3, 4, 5])", "[1, 15, 3]"},
                 {"dense_strides('WC', 'CHW', [1, 1, 5])", "[0, 0, 1]"}});
  expect_errors({{"dense_strides('WC', 'CHW', [3, 4, 5])", "'WC' lacks the axis H"},
                 {"dense_strides('CC', 'CH', [3, 1])", "'CC' is not an order of the letters CH"},
                 {"dense_strides('CX', 'CH', [3, 1])", "'CX' is not an order of the letters CH"},
                 {"dense_strides('CH', 'CH', [3])", "a size for each letter"}});
}

TEST(Expression, MakesText) {
  expect_values({{"join([1, 'a', 2 * 3], ',') == '1,a,6'", "true"},
                 {"len(join([], ','))", "0"},
                 {"lower('NHWC') == 'nhwc'", "true"}});
}

TEST(Expression, ListsEachOfItsNamesOnce) {
  EXPECT_EQ(parse("b * a + b").slots(), (std::vector<std::size_t>{1, 0}));
}

}  // namespace
}  // namespace ksweep::expr_test
