#include "tests/support/families.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

namespace ksweep::test {
namespace {

std::vector<Variant> planted_faults() {
  using enum Status;
  return {
      {"wrong_value", wrong, {"2 of 700 elements of y differ;", "the worst is y[5] =", "expected"}},
      {"unwritten", wrong, {"1 of 700 elements of y differ, 1 never written;", "y[699]"}},
      {"not_a_number", wrong, {"1 of 700 elements of y differ, 1 NaN;", "y[699]"}},
      {"write_before", wrong, {"1 element written outside y", "at y - 1"}},
      {"write_after", wrong, {"1 element written outside y", "at y + 700"}},
      {"changed_input", wrong, {"1 element changed in the input x", "x[699]"}},
      {"bad_address", crash},
      {"hang", timeout, {"an execution took longer than"}},
      {"bad_source", build_error, {"planted in the source"}},
  };
}

}  // namespace

void write_variants(const Workspace& workspace, const std::vector<Variant>& variants,
                    const std::string& manifest, const std::string& source) {
  std::string values;
  std::string enumerators;
  std::string code = "0";
  for (std::size_t i = 0; i < variants.size(); ++i) {
    values += fmt::format("'{}', ", variants[i].name);
    enumerators += variants[i].name + ", ";
    code += fmt::format(" + {} * (variant == '{}')", i, variants[i].name);
  }
  workspace.write("kernel.toml", fmt::format(R"(name = "probe"
source = "kernel.hip"
problem.variant = [{}]
derived.code = "{}"
{})",
                                             values, code, manifest));
  workspace.write("kernel.hip", fmt::format("enum Variant {{ {} }};\n{}", enumerators, source));
}

void expect_variants(const std::vector<Row>& rows, const std::vector<Variant>& variants) {
  for (const Variant& variant : variants) {
    bool seen = false;
    for (const Row& row : rows) {
      if (row["variant"].text() != variant.name) continue;
      seen = true;
      EXPECT_TRUE(ended_as(row, variant.status));
      for (const std::string& phrase : variant.phrases) {
        EXPECT_TRUE(contains(row.describe(), phrase));
      }
    }
    EXPECT_TRUE(seen) << "no trial of " << variant.name;
  }
}

void write_planted_faults(const Workspace& workspace) {
  // The fault strikes at one size of one config. Trials that are right share its binary or its
  // data.
  write_variants(workspace, planted_faults(), R"toml(
specialize = ["BAD_SOURCE"]
problem.n = [700, 33]
tune.PLANTED = [1, 0]
derived.BAD_SOURCE = "PLANTED and n == 700 and variant == 'bad_source'"
buffers.x = { type = "f32", size = "n", role = "in" }
buffers.y = { type = "f32", size = "n", role = "out" }
[[launch]]
entry = "shift"
grid = ["ceil_div(n, 64)"]
block = [64]
args = ["y", "x", "i32(n)", "i32(code if PLANTED and n == 700 else -1)"]
[[reference]]
source = "reference.hip"
entry = "shift_reference"
grid = [1]
block = [1]
args = ["y", "x", "i32(n)"]
)toml",
                 R"hip(
#if BAD_SOURCE
#error "planted in the source"
#endif
extern "C" __global__ void shift(float* y, float* x, int n, int fault) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n || (fault == unwritten && i == n - 1)) return;
  y[i] = x[i] + 2;
  if (fault == wrong_value && i == 5) y[i] += 8;
  if (i != n - 1) return;
  if (fault == wrong_value) y[i] += 0.5f;
  if (fault == not_a_number) y[i] = __int_as_float(0x7fc00000);
  if (fault == write_before) y[-1] = 0;
  if (fault == write_after) y[n] = 0;
  if (fault == changed_input) x[i] = 5;
  if (fault == bad_address) *(volatile float*)(16ull * n) = 0;
  // It ends by itself at last, so that a missed kill does not hold a GPU for ever.
  if (fault == hang) for (const long long start = clock64(); clock64() - start < 100000000000ll;) {}
}
)hip");
  workspace.write("reference.hip", R"hip(
extern "C" __global__ void shift_reference(float* y, const float* x, int n) {
  for (int i = 0; i < n; ++i) y[i] = x[i] + 2;
}
)hip");
}

void expect_planted_faults(const std::vector<Row>& rows) {
  std::vector<Row> struck;
  std::vector<Row> right;
  std::ranges::partition_copy(
      rows, std::back_inserter(struck), std::back_inserter(right),
      [](const Row& row) { return row["PLANTED"].truthy() && row["n"] == 700; });
  EXPECT_EQ(rows.size(), 4 * planted_faults().size());
  expect_variants(struck, planted_faults());
  for (const Row& row : struck) {
    EXPECT_TRUE(std::isnan(row.time_us) && !row.outcome.message.empty()) << row.describe();
  }
  for (const Row& row : right) {
    EXPECT_TRUE(ended_as(row, Status::pass));
    EXPECT_GT(row.time_us, 0) << row.describe();
  }
}

}  // namespace ksweep::test
