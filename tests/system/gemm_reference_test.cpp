// Every gemm config is judged by the reference kernel, so that is judged here, by a loop that
// shares no code with it. The kernel is compiled as plain C++, for a grid of one thread.

#include <dlfcn.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <numbers>

#include "tests/system/plain_kernels.hpp"

namespace ksweep::test::gemm_reference_test {
namespace {

struct Instance {
  Type in, out;
  bool trans_a, trans_b;

  [[nodiscard]] Type bias() const { return trans_a == trans_b || in.fraction_bits == 0 ? out : in; }
  [[nodiscard]] std::string name() const {
    return fmt::format("{}_{}_{}_{}", in.name, out.name, trans_a, trans_b);
  }
};

std::vector<Instance> all_instances() {
  std::vector<Instance> instances;
  for (const Type& in : {kF16, kBf16, kF32, kF64, kI8}) {
    for (const Type& out : {kF16, kBf16, kF32, kF64, kI8, kI32}) {
      if ((in.fraction_bits == 0) != (out.fraction_bits == 0)) continue;
      for (int layout = 0; layout < 4; ++layout) {
        instances.push_back({in, out, layout / 2 == 1, layout % 2 == 1});
      }
    }
  }
  return instances;
}

/// One C++ file with the reference once for each instance, behind entries of one signature.
std::string source_of(const std::vector<Instance>& instances) {
  std::string source;
  for (const Instance& instance : instances) {
    const std::string_view in = instance.in.name;
    source += fmt::format(R"(
#define IN_TYPE {1}
#define OUT_TYPE {2}
#define SUM_TYPE {3}
#define TRANS_A {4}
#define TRANS_B {5}
#define BIAS_TYPE {6}
#define gemm_reference kernel_{0}
namespace space_{0} {{
#include <reference.hip>
extern "C" void {0}(void* c, void* a, void* b, const i64* s, double alpha, double beta,
                    void* bias, int activation) {{
  gemm_reference((OUT_TYPE*)c, (IN_TYPE*)a, (IN_TYPE*)b, s[0], s[1], s[2], s[3], s[4], s[5], s[6],
                 s[7], s[8], s[9], alpha, beta, (BIAS_TYPE*)bias, activation);
}}
}}
)",
                          instance.name(), in, instance.out.name,
                          in == "i8"    ? "i32"
                          : in == "f64" ? "f64"
                                        : "f32",
                          instance.trans_a, instance.trans_b, instance.bias().name);
    for (const char* macro :
         {"IN_TYPE", "OUT_TYPE", "SUM_TYPE", "TRANS_A", "TRANS_B", "BIAS_TYPE", "gemm_reference"}) {
      source += fmt::format("#undef {}\n", macro);
    }
  }
  return source;
}

using Entry = void (*)(void* c, void* a, void* b, const std::int64_t* sizes, double alpha,
                       double beta, void* bias, int activation);

enum class Activation { none, relu, gelu };

/// GELU is in its tanh form.
double activated(double x, Activation activation) {
  if (activation == Activation::relu) return std::max(x, 0.0);
  if (activation == Activation::none) return x;
  return x / (1 + std::exp(-std::sqrt(8 / std::numbers::pi) * (x + (0.044715 * std::pow(x, 3)))));
}

struct Problem {
  std::int64_t batch, m, n, k;
  std::int64_t padding;  ///< After each row and each matrix.
  bool one_a, one_b;     ///< The operand has stride 0.
  double alpha, beta;
  bool with_bias = false;
  Activation activation = Activation::none;
};

/// Where an operand's elements lie. Its steps are those of the mathematical matrix.
struct Layout {
  Layout(std::int64_t rows, std::int64_t columns, bool transposed, std::int64_t padding,
         bool shared)
      : leading((transposed ? rows : columns) + padding),
        size(((transposed ? columns : rows) * leading) + padding),
        stride(shared ? 0 : size),
        down(transposed ? 1 : leading),
        across(transposed ? leading : 1) {}

  [[nodiscard]] std::int64_t at(std::int64_t matrix, std::int64_t row, std::int64_t column) const {
    return (matrix * stride) + (row * down) + (column * across);
  }

  std::int64_t leading, size, stride, down, across;
};

void expect_agreement(Entry entry, const Instance& instance, const Problem& problem,
                      std::mt19937_64& random) {
  const auto [batch, m, n, k, padding, one_a, one_b, alpha, beta, with_bias, activation] = problem;
  const Layout in_a(m, k, instance.trans_a, padding, one_a);
  const Layout in_b(k, n, instance.trans_b, 2 * padding, one_b);
  const Layout in_c(m, n, false, 3 * padding, false);
  Array a(instance.in, batch * in_a.size, random);
  Array b(instance.in, batch * in_b.size, random);
  const Array old(instance.out, batch * in_c.size, random);
  Array c = old;
  Array bias(instance.bias(), n, random);
  const std::array sizes{
      batch,        m,           n,           k,          in_a.leading, in_b.leading,
      in_c.leading, in_a.stride, in_b.stride, in_c.stride};
  entry(c.data(), a.data(), b.data(), sizes.data(), alpha, beta, with_bias ? bias.data() : nullptr,
        static_cast<int>(activation));

  const Type& out = instance.out;
  for (std::int64_t at = 0; at < batch * in_c.size; ++at) {
    const std::int64_t matrix = at / in_c.size;
    const std::int64_t row = at % in_c.size / in_c.leading;
    const std::int64_t column = at % in_c.size % in_c.leading;
    double expected = old[at];
    double allowed = 0;
    if (row < m && column < n) {
      double sum = 0;
      for (std::int64_t i = k; i-- > 0;) {
        sum += a[in_a.at(matrix, row, i)] * b[in_b.at(matrix, i, column)];
      }
      expected =
          activated((alpha * sum) + (beta * old[at]) + (with_bias ? bias[column] : 0), activation);
      if (out.fraction_bits == 0) {
        expected = wrapped(expected, out);
      } else {
        allowed = rounding_error(expected, out);
      }
    }
    ASSERT_NEAR(c[at], expected, allowed)
        << fmt::format("{} with k={}, at [{}, {}, {}]", instance.name(), k, matrix, row, column);
  }
}

TEST(GemmReference, AgreesWithADoublePrecisionLoop) {
  const std::vector<Instance> instances = all_instances();
  const Library library = load_plain_kernels("gemm", source_of(instances));

  std::mt19937_64 random(instances.size());
  for (const Instance& instance : instances) {
    const auto entry = reinterpret_cast<Entry>(dlsym(library.get(), instance.name().c_str()));
    ASSERT_TRUE(entry != nullptr) << instance.name();
    const double fraction = instance.in.fraction_bits == 0 ? 1 : 0.25;
    for (const Problem& problem :
         {Problem{1, 1, 1, 1, 0, false, false, 1, 0},
          Problem{3, 5, 7, 9, 1, false, false, -3 * fraction, 5 * fraction},
          Problem{2, 6, 3, 200, 2, true, false, 2, 0}, Problem{2, 1, 8, 33, 0, false, true, 1, 1},
          Problem{2, 67, 70, 4, 1, false, false, 1, 1}}) {
      expect_agreement(entry, instance, problem, random);
    }
    if (instance.in.fraction_bits == 0) continue;
    for (const Activation activation : {Activation::none, Activation::relu, Activation::gelu}) {
      for (const bool with_bias : {false, true})
        expect_agreement(entry, instance,
                         {2, 17, 5, 3, 1, false, false, 0.5, -1, with_bias, activation}, random);
    }
  }
}

}  // namespace
}  // namespace ksweep::test::gemm_reference_test
