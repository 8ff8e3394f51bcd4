#include "rank_worker/executor/guarded_buffer.hpp"

#include "tests/unit/fixtures.hpp"

namespace ksweep::worker::guarded_buffer_test {
namespace {

Buffer matrix(std::vector<Axis> axes) {
  return {.name = "C", .present = true, .axes = std::move(axes)};
}

TEST(GuardedBuffer, TheSecondGuardBandStartsRightAfterTheLastElement) {
  const Buffer buffer = matrix({{3, 10}, {5, 1}});
  const device::GuardLayout layout = guard_layout(buffer, false);
  EXPECT_EQ(layout.begin * 4, kGuardBytes);
  EXPECT_EQ(layout.end - layout.begin, 25);
  EXPECT_EQ(guarded_bytes(buffer), std::size_t{256 + (2 * kGuardBytes)});
}

TEST(GuardedBuffer, AxesThatContinueOneAnotherMerge) {
  const Buffer transposed = matrix({{5, 1}, {1, 999}, {3, 5}});
  EXPECT_EQ(view_of(transposed).axes, 1);
  EXPECT_EQ(view_of(transposed).elements, 15);
  EXPECT_FALSE(has_gaps(transposed));
  EXPECT_FALSE(has_gaps(matrix({{4, 0}, {5, 1}})));
  EXPECT_TRUE(has_gaps(matrix({{3, 6}, {5, 1}})));
  EXPECT_TRUE(has_gaps(matrix({{5, 2}})));
}

TEST(GuardedBuffer, AnOffsetIsNamedByItsIndicesWhereItHasAny) {
  const Buffer buffer = matrix({{3, 10}, {5, 1}});
  EXPECT_EQ((Texts{element_name(buffer, 23), element_name(buffer, 7), element_name(buffer, 25),
                   element_name(buffer, -1)}),
            (Texts{"C[2, 3]", "C + 7", "C + 25", "C - 1"}));
  EXPECT_EQ(element_name(matrix({{5, 1}, {3, 5}}), 7), "C[2, 1]");
}

TEST(GuardedBuffer, ElementsPrintAsNumbers) {
  using enum ElementType;
  EXPECT_EQ(
      (Texts{format_element(f16, 0xbe00), format_element(f16, 0x7c00), format_element(f16, 0x7e00),
             format_element(bf16, 0x3fc0), format_element(f32, 0x3e800000),
             format_element(i8, 0x80), format_element(u8, 0x80)}),
      (Texts{"-1.5", "inf", "nan", "1.5", "0.25", "-128", "128"}));
}

}  // namespace
}  // namespace ksweep::worker::guarded_buffer_test
